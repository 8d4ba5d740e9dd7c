"""How figures are named and written, on a page and in a terminal."""

from collections.abc import Sequence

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
_SPREAD = "_std"
NONE = "\N{EN DASH}"


def heading(key: str) -> str:
    """`hter` is HTER, and `hter_std` its standard deviation."""
    if (name := key.removesuffix(_SPREAD)) in _HEADINGS:
        return _HEADINGS[name] + ("" if name == key else ", SD")
    return key.replace("_", " ").capitalize()


def figure(value: object, key: str = "") -> str:
    """A value of `metrics.json`. Rates are percentages, and only a true 0 is written as 0."""
    name = key.removesuffix(_SPREAD)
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
