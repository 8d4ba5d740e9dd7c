"""The base of every setting that is read from a recipe or a model card."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Strict(BaseModel):
    """Frozen, finite, and intolerant of unknown keys, so that a typo is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def describe_problems(error: ValidationError, prefix: str = "") -> str:
    """One clause for each problem, naming the dotted key."""
    clauses = []
    for problem in error.errors():
        key = ".".join(filter(None, [prefix, *map(str, problem["loc"])]))
        cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
        clauses.append(f"{key}: {cause}" if key else cause)
    return "; ".join(clauses)
