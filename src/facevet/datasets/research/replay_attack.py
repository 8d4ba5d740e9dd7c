"""Replay-Attack (Chingovska et al. 2012). The folders alone give its `grandtest` protocol."""

from collections.abc import Iterator

from facevet.core.types import Sample
from facevet.datasets.layouts import VIDEO, Download, Layout, has
from facevet.tables import split_of

_PART = r"?replayattack-(?:train|devel|test)/(?:replayattack-)?(?P<split>train|devel|test)"
_CLIENT = r"client(?P<client>\d+)_session01"
_LIGHT = r"(?P<light>adverse|controlled)"
_REAL = rf"{_PART}/real/{_CLIENT}_webcam_authenticate_{_LIGHT}_\d{VIDEO}"
_ATTACK = (
    rf"{_PART}/attack/(?P<support>fixed|hand)/attack_(?P<device>print|mobile|highdef)_{_CLIENT}"
    rf"_[a-z]+_(?P<medium>photo|video)_{_LIGHT}{VIDEO}"
)


def _samples(download: Download) -> Iterator[Sample]:
    for file in [*download.files(_REAL), *download.files(_ATTACK)]:
        yield download.sample(
            file,
            real=not file("device"),
            attack_type=file("device"),
            subjects=[file("client")],
            split=split_of(file("split")),
            medium=file("medium"),
            support=file("support"),
            light=file("light"),
        )


LAYOUT = Layout("replay-attack", "Replay-Attack", has(_REAL, _ATTACK), _samples, ((200, 1000),))
