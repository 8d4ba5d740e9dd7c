"""How figures are named and written, on a page and in a terminal."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_RATES = {
    "apcer": "APCER",
    "apcer_pooled": "APCER, pooled",
    "bpcer": "BPCER",
    "hter": "HTER",
    "acer": "ACER",
    "eer": "EER",
    "bpcer_at_apcer_1": "BPCER at APCER 1%",
    "bpcer_at_apcer_5": "BPCER at APCER 5%",
    "bpcer_at_apcer_10": "BPCER at APCER 10%",
    "accuracy": "Accuracy",
    "majority_accuracy": "Majority-class accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "unscored_share": "Unscored",
    "undetermined_share": "Undetermined",
}
_SCORES = {
    "auc": "AUC",
    "f1": "F1",
    "f1_macro": "F1, macro",
    "f1_weighted": "F1, weighted",
    "precision": "Precision",
    "recall": "Recall",
}
_HEADINGS = _RATES | _SCORES | {"eer_threshold": "EER threshold"}
_VARIANT = re.compile(r"(validation_)?(.*?)(_std|_low|_high)?\Z", re.DOTALL)
_ENDINGS = {"": "", "_std": ", SD", "_low": ", low", "_high": ", high"}
NONE = "\N{EN DASH}"


def heading(key: str) -> str:
    """`hter` is HTER, `hter_std` its standard deviation, and `validation_hter` its value there."""
    start, name, ending = _parts(key)
    if name not in _HEADINGS:
        return key.replace("_", " ").capitalize()
    return f"{'Validation ' if start else ''}{_HEADINGS[name]}{_ENDINGS[ending]}"


def figure(value: object, key: str = "") -> str:
    """A value of `metrics.json`. Rates are percentages, and only a true 0 is written as 0."""
    name = _parts(key)[1]
    if value is None or value != value:
        return NONE
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if name in _RATES:
        return f"{100 * value:.2g}%" if 0 < value < 0.001 else f"{value:.1%}"
    if name in _SCORES:
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"


def interval(ends: Sequence[float] | None, key: str) -> str:
    if not ends:
        return ""
    low, high = (figure(end, key) for end in ends)
    return f"{low.removesuffix('%')} to {high}"


def difference(row: Mapping[str, Any], key: str) -> str:
    """Signed, and with its interval. Rates differ by percentage points."""
    value, low, high = (row[key + ending] for ending in ("", "_low", "_high"))
    if value is None:
        return NONE
    times, form = (100, "+.1f") if key in _RATES else (1, "+.3f")
    ends = "" if low is None else f" ({low * times:{form}} to {high * times:{form}})"
    return f"{value * times:{form}}{ends}"


def _parts(key: str) -> tuple[str, str, str]:
    return _VARIANT.findall(key)[0]
