"""The one table of tasks: their names, what they look for, and their words."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

Task = Literal["liveness", "deepfake"]
TaskChoice = Literal[Task, "all", "default"]
"""`all` and `default` run every task. Under `all`, each must clear a face for it to pass."""
TASK_CHOICES: tuple[str, ...] = get_args(TaskChoice)


class TaskFacts(NamedTuple):
    """A task's default model is `bundled/TASK.onnx`."""

    title: str
    looks_for: tuple[str, ...]
    beyond: tuple[str, ...]
    """Related attacks, which are not checked unless a detector says that it covers them."""
    decides_by_default: bool
    """Whether the default check needs this task to clear a face. Any task can call an attack."""
    finds_pictures: bool
    """Whether an innocent poster or photo in the background is an attack to it."""
    synthesis: Literal["presentation", "swap"]
    passed: str
    found: str
    not_ruled_out: str


TASKS: dict[Task, TaskFacts] = {
    "liveness": TaskFacts(
        title="liveness",
        looks_for=("print", "screen"),
        beyond=("mask", "makeup", "injected_video"),
        decides_by_default=True,
        finds_pictures=True,
        synthesis="presentation",
        passed="live",
        found="looks like a print or a screen",
        not_ruled_out="print or screen not ruled out",
    ),
    "deepfake": TaskFacts(
        title="face-swap",
        looks_for=("face_swap",),
        beyond=("generated_face", "lip_sync", "sound"),
        decides_by_default=False,
        finds_pictures=False,
        synthesis="swap",
        passed="no swap found",
        found="looks swapped",
        not_ruled_out="face swap not ruled out",
    ),
}
MAIN_TASK: Task = next(task for task, facts in TASKS.items() if facts.decides_by_default)

_PLURALS = {
    "print": "prints",
    "screen": "screens",
    "paper_mask": "paper masks",
    "mask": "3D masks",
    "makeup": "make-up",
    "injected_video": "video injected in place of a camera",
    "face_swap": "face swaps",
    "generated_face": "generated faces",
    "lip_sync": "lip-sync",
}


def attacks_in_words(kinds: Iterable[str]) -> str:
    words = [_PLURALS.get(kind, kind.replace("_", " ")) for kind in kinds]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def covered_in_words(kinds: Iterable[str]) -> str:
    return attacks_in_words(kinds) or "the attacks that it was trained on"
