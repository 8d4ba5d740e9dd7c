"""Why a face is undetermined: stable codes, and their words."""

from typing import Literal, NamedTuple

Reason = Literal[
    "unreadable",
    "no_face",
    "face_too_small",
    "face_rotated",
    "too_dark",
    "too_bright",
    "cropped_too_tightly",
    "face_cut_off",
    "low_contrast",
    "no_colour",
    "too_blurred",
    "too_compressed",
    "too_noisy",
    "too_few_frames",
    "uncertain",
]


class Wording(NamedTuple):
    words: str
    hint: str


REASONS: dict[Reason, Wording] = {
    "unreadable": Wording("the file can't be read", "send another file"),
    "no_face": Wording("no face found", "face the camera"),
    "face_too_small": Wording("the face is too small", "move closer"),
    "face_rotated": Wording("the face is on its side or upside down", "turn the picture upright"),
    "too_dark": Wording("the face is too dark", "more light"),
    "too_bright": Wording("the face is overexposed", "less light"),
    "cropped_too_tightly": Wording("the picture is cropped too tightly", "move back"),
    "face_cut_off": Wording("the face is cut off by an edge", "move to the middle"),
    "low_contrast": Wording("the face is washed out", "avoid glare and clean the lens"),
    "no_colour": Wording("the picture is grey", "use a colour camera"),
    "too_blurred": Wording("the face is too blurred", "hold still"),
    "too_compressed": Wording("the picture is too compressed", "send the original"),
    "too_noisy": Wording("the picture is too noisy", "more light"),
    "too_few_frames": Wording("the face is in too few frames", "stay in view for longer"),
    "uncertain": Wording("the score lies between the thresholds", "try again in even light"),
}
