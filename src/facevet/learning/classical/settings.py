"""The `learner` section of a classical recipe, in the order that its steps run."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StrictInt, field_validator, model_validator

from facevet.core.schema import Strict
from facevet.learning.classical.by_name import check_export, kind_of
from facevet.learning.classical.estimators import CLASSIFIERS


def _known_classifier(name: str) -> str:
    kind_of(name)
    return name


ClassifierName = Annotated[str, AfterValidator(_known_classifier)]
Count = Annotated[int, Field(ge=1)]
Subset = Literal["all", "bona_fide", "attack"]
# Floats come before text because YAML reads 1e-3 as text.
Parameter = Annotated[
    StrictBool | StrictInt | float | str | list[int] | list[float] | None,
    Field(union_mode="left_to_right"),
]


class SelectionSettings(Strict):
    strategy: Literal["none", "halves", "random", "correlation"] = "none"
    judges: tuple[ClassifierName, ...] = ()
    """Empty means an RBF SVM for `halves`, and a linear one as well for `random`."""
    smallest: Count = 3
    largest: Count | None = None
    step: Count = 1
    draws: Count = 25
    training_weight: float = Field(default=0.5, ge=0, le=1)
    correlation: float = Field(default=0.95, gt=0, le=1)


class PcaSettings(Strict):
    components: Annotated[StrictInt, Field(ge=0)] | Literal["none", "variance", "kaiser", "cv"] = (
        "none"
    )
    variance: float = Field(default=0.8, gt=0, le=1)
    candidates: tuple[Count, ...] = Field(default=(2, 5, 10, 20, 28, 35, 40, 50), min_length=1)
    """The counts that `cv` chooses from, and that the ablation covers."""
    fit_on: Subset = "all"


class SearchSettings(Strict):
    draws: int = Field(default=0, ge=0, le=10_000)
    folds: int = Field(default=5, ge=2)
    max_iterations: Count = 200_000


class OutputSettings(Strict):
    compare: tuple[ClassifierName, ...] = ()
    ablation: bool = False
    features: bool = True
    pictures: bool = True


class ClassicalSettings(Strict):
    scaling: Literal["none", "standard", "min-max", "auto"] = "auto"
    selection: SelectionSettings = SelectionSettings()
    pca: PcaSettings = PcaSettings()
    lda: Literal["none", "components", "features"] = "none"
    resampling: Literal["none", "smote", "undersample"] = "none"
    balanced: bool = False
    classifier: ClassifierName = "svm"
    parameters: dict[ClassifierName, dict[str, Parameter]] = Field(default_factory=dict)
    """Kept for each classifier, so that changing `classifier` needs no other change."""
    search: SearchSettings = SearchSettings()
    outputs: OutputSettings = OutputSettings()

    @field_validator("parameters", mode="before")
    @classmethod
    def _with_dotted_names(cls, parameters: Any) -> Any:
        """`--set` splits a key at every dot, and so also the name of a classifier."""
        if not isinstance(parameters, dict) or "sklearn" not in parameters:
            return parameters
        joined = dict(parameters)
        try:
            for module, classes in joined.pop("sklearn").items():
                for name, given in classes.items():
                    dotted = f"sklearn.{module}.{name}"
                    joined[dotted] = joined.get(dotted, {}) | given
        except (AttributeError, TypeError) as error:
            raise ValueError("write sklearn.MODULE.CLASS.PARAMETER") from error
        return joined

    @field_validator("parameters")
    @classmethod
    def _known_parameters(cls, parameters: dict[str, dict]) -> dict[str, dict]:
        for name, given in parameters.items():
            known = kind_of(name).estimator().get_params()
            if unknown := sorted(given.keys() - known.keys()):
                raise ValueError(f"{name}.{unknown[0]} is unknown. Use one of {', '.join(known)}")
        return parameters

    @model_validator(mode="after")
    def _kaiser_needs_unit_variances(self) -> Self:
        if self.pca.components == "kaiser" and self.scaling != "standard":
            raise ValueError("pca.components=kaiser needs scaling=standard")
        return self

    @model_validator(mode="after")
    def _exportable(self) -> Self:
        if self.classifier not in CLASSIFIERS:
            check_export(self.classifier, self.parameters.get(self.classifier, {}))
        return self

    @property
    def chosen_scaling(self) -> str:
        """`auto` standardises for a classifier that needs it, or for the judges of a selection."""
        if self.scaling != "auto":
            return self.scaling
        judged = self.selection.strategy in ("halves", "random")
        return "standard" if judged or kind_of(self.classifier).needs_scaling else "none"

    def changed(self, **changes: object) -> Self:
        return self.model_copy(update=changes)
