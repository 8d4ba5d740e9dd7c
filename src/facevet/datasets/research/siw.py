"""SiW-M (Liu et al. 2019) and SiW-Mv2 (Guo et al. 2022). A name's prefix is its attack type."""

from collections import defaultdict
from collections.abc import Iterator

from facevet.core.types import Sample, Split
from facevet.datasets.layouts import VIDEO, Download, Layout, any_of, has, only, read_lines
from facevet.tables import split_of

_TYPES = {
    "replay": "replay",
    "paper": "print",
    "mask_half": "half_mask",
    "mask_silicone": "silicone_mask",
    "mask_trans": "transparent_mask",
    "mask_paper": "paper_mask",
    "mask_mann": "mannequin",
    "makeup_ob": "obfuscation_makeup",
    "makeup_im": "impersonation_makeup",
    "makeup_co": "cosmetic_makeup",
    "partial_funnyeye": "funny_eye_glasses",
    "partial_paperglass": "paper_glasses",
    "partial_eye": "partial_eye",
    "partial_mouth": "partial_mouth",
}
_FIRST_TYPES = _TYPES | {"partial_eye": "paper_cut", "partial_mouth": "paper_cut"}

_LIVE = rf"(?P<stem>live_\d+){VIDEO}"
_ATTACK = rf"(?P<stem>(?P<prefix>{'|'.join(_TYPES)})_\d+){VIDEO}"
_TELLING = rf"(?:{'|'.join(prefix for prefix in _TYPES if '_' in prefix)})_\d+{VIDEO}"
_FIRST_LIVE = rf"live/?(?P<split>train|test)/{_LIVE}"
_FIRST_ATTACKS = rf"replay|paper|mask|makeup|partial/?.+/{_ATTACK}"
_SECOND_ATTACKS = rf"spoof/.+/{_ATTACK}"
_LIST_FOLDERS = "?Multi-domain-learning-FAS.*/?source_SiW_Mv2/?pro_3_text|lists|protocols?"

DOMAIN_LISTS = (
    *("train_A_pretrain", "test_A_pretrain", "test_B_spoof"),
    *("test_C_race", "test_D_age", "test_E_ill"),
)
"""Protocol III's lists. A sample's column `lists` names those that hold it."""

WHERE_PUBLISHED = (
    "from source_SiW_Mv2/pro_3_text at github.com/CHELSEA234/Multi-domain-learning-FAS, "
    "beside Live/ and Spoof/."
)
_SPLIT_LISTS: dict[str, Split] = {
    "trainlist_live": "train",
    "trainlist_all": "train",
    "testlist_live": "test",
    "testlist_all": "test",
}


def _first_samples(download: Download) -> Iterator[Sample]:
    for file in [*download.files(_FIRST_LIVE), *download.files(_FIRST_ATTACKS)]:
        yield download.sample(
            file,
            real=not file("prefix"),
            attack_type=_FIRST_TYPES.get(file("prefix"), ""),
            recording=file("stem"),
            split=split_of(file("split")),
        )


def _second_samples(download: Download) -> Iterator[Sample]:
    splits = _lists_by_video(download, tuple(_SPLIT_LISTS))
    domains = _lists_by_video(download, DOMAIN_LISTS)
    for file in [*download.files(f"live/{_LIVE}"), *download.files(_SECOND_ATTACKS)]:
        lists = splits[file("stem")]
        yield download.sample(
            file,
            real=not file("prefix"),
            attack_type=_TYPES.get(file("prefix"), ""),
            recording=file("stem"),
            split=_SPLIT_LISTS[lists[-1]] if lists else None,
            lists="|".join(domains[file("stem")]),
        )


def _lists_by_video(download: Download, names: tuple[str, ...]) -> dict[str, list[str]]:
    paths = download.find_lists({name: rf"{_LIST_FOLDERS}/{name}\.txt" for name in names})
    lists = defaultdict(list)
    for name, path in paths.items():
        for (video,) in set(read_lines(path, r"(\w+_\d+)")):
            lists[video].append(name)
    return lists


_is_first = any_of(
    has(f"mask|makeup|partial/.+/{_TELLING}"),
    only(has(f"live/train|test/{_LIVE}"), _FIRST_LIVE, _FIRST_ATTACKS),
)
_is_second = any_of(
    has(f"spoof/.+/{_TELLING}"), only(has(_SECOND_ATTACKS), f"live/{_LIVE}", _SECOND_ATTACKS)
)

FIRST = Layout("siw-m", "SiW-M", _is_first, _first_samples, ((660, 968),))
SECOND = Layout(
    "siw-mv2",
    "SiW-Mv2",
    _is_second,
    _second_samples,
    ((785, 915),),
    needs=f"Put {', '.join(f'{name}.txt' for name in _SPLIT_LISTS)}, {WHERE_PUBLISHED}",
    family="siw-m",
)
