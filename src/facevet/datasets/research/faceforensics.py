"""FaceForensics++ (Rössler et al. 2019), without the separate DeepFakeDetection videos."""

from collections.abc import Iterator

from pydantic import TypeAdapter

from facevet.core.errors import DataError
from facevet.core.types import Sample
from facevet.datasets.layouts import VIDEO, Download, Found, Layout, any_of, has, only, read_json
from facevet.tables import split_of

_METHODS = ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures", "FaceShifter")
_METHOD = f"(?P<method>{'|'.join(_METHODS)})"
_COMPRESSIONS = ("c23", "c40", "raw")
_VIDEOS = f"(?P<compression>{'|'.join(_COMPRESSIONS)})/videos"
_REAL = rf"(?P<target>\d{{3}}){VIDEO}"
_FAKE = rf"(?P<target>\d{{3}})_(?P<donor>\d{{3}}){VIDEO}"
_FILES = (
    f"original_sequences/youtube/{_VIDEOS}/{_REAL}",
    f"manipulated_sequences/{_METHOD}/{_VIDEOS}/{_FAKE}",
    f"{_METHOD}/{_FAKE}",
)
_OTHER_DATA_SET = "DeepFakeDetection/.+"
_FLAT_REAL = f"original/{_REAL}"


def _samples(download: Download) -> Iterator[Sample]:
    files = [file for pattern in (_FLAT_REAL, *_FILES) for file in download.files(pattern)]
    files = _one_compression(download, files)
    lists = download.find_lists(
        {name: rf"?dataset/?splits/{name}\.json" for name in ("train", "val", "test")}
    )
    partners = {file("target"): file("donor") for file in files if file("donor")}
    splits = {}
    for name, path in lists.items():
        for first, second in read_json(path, TypeAdapter(list[tuple[str, str]])):
            partners[first] = second
            splits[first] = splits[second] = split_of(name)
    partners |= {second: first for first, second in partners.items()}
    methods = {method.lower(): method for method in _METHODS}
    for file in files:
        # Each of a pair gives its face to the other, so the pair is one recording.
        pair = {file("target"), partners.get(file("target"), file("target"))}
        yield download.sample(
            file,
            real=not file("method"),
            attack_type=methods.get(file("method"), ""),
            recording="_".join(sorted(pair)),
            split=splits.get(file("target")),
            compression=file("compression"),
        )


def _one_compression(download: Download, files: list[Found]) -> list[Found]:
    """Compressions hold the same videos, and a class with one of its own would give itself away."""
    real = {file("compression") for file in files if not file("method")}
    fake = {file("compression") for file in files if file("method")}
    usable = real & fake if real and fake else real | fake
    if not usable:
        raise DataError(
            f"{download.root} has its real videos at {', '.join(sorted(real))} and its fakes at "
            f"{', '.join(sorted(fake))}. Download both at one compression."
        )
    chosen = min(usable, key=(*_COMPRESSIONS, "").index)
    if len(real | fake) > 1:
        download.warn(f"reading the {chosen} videos only.")
    return [file for file in files if file("compression") == chosen]


LAYOUT = Layout(
    "faceforensics",
    "FaceForensics++",
    any_of(has(*_FILES[:2]), only(has(_FILES[2]), _FILES[2], _FLAT_REAL, _OTHER_DATA_SET)),
    _samples,
    tuple((1000, 1000 * methods) for methods in (4, 1, 2, 3, 5)),
    needs="Put train.json, val.json and test.json, from dataset/splits at "
    "github.com/ondyari/FaceForensics, in the data set's folder.",
)
