import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from facevet.core.errors import DataError, ModelError
from facevet.features.registry import FEATURES, check_feature, compute_feature, feature_names
from tests.support import ROOT

NOISE = np.random.default_rng(0).integers(0, 256, (48, 48, 3), np.uint8)
CASES = [
    ("lbp", {}, (54,)),
    ("pixels", {}, (48 * 48 * 3,)),
    ("dct", {}, (48 * 48 * 3,)),
    ("dct", {"log": True}, (48 * 48 * 3,)),
    ("texture", {}, (53,)),
    ("texture", {"layout": "blocks"}, (205,)),
    ("texture", {"layout": "blocks", "lbp": True, "colour_histograms": True}, (307,)),
    ("texture", {"wavelengths": [2, 4]}, (39,)),
    ("gabor_maps", {}, (12, 48, 48)),
    ("gabor_maps", {"wavelengths": [3]}, (4, 48, 48)),
    ("cooccurrence", {}, (375,)),
    ("cooccurrence", {"variant": "triples", "min_max": False}, (375,)),
]


def named(name, crop, **parameters):
    values = compute_feature(name, 1, crop, parameters)
    return dict(zip(feature_names(name, crop.shape, parameters), values, strict=True))


def test_the_cases_cover_the_catalogue():
    assert {name for name, _, _ in CASES} == set(FEATURES.names())


@pytest.mark.parametrize(("name", "parameters", "shape"), CASES)
def test_each_value_has_its_own_name(name, parameters, shape):
    values = compute_feature(name, 1, NOISE, parameters)
    assert values.shape == shape
    assert values.dtype == (np.uint8 if name == "pixels" else np.float32)
    assert len(named(name, NOISE, **parameters)) == shape[0]


@pytest.mark.parametrize(("name", "parameters", "shape"), CASES)
def test_memory_layout_changes_nothing(name, parameters, shape):
    view = np.asfortranarray(NOISE[::-1, :, ::-1])[::-1, :, ::-1]
    view.flags.writeable = False
    expected = compute_feature(name, 1, NOISE, parameters)
    assert_allclose(compute_feature(name, 1, view, parameters), expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", FEATURES.names())
def test_the_smallest_crop_allowed_gives_finite_values(name):
    side = FEATURES.load(name).smallest
    assert np.isfinite(compute_feature(name, 1, NOISE[:side, :side], {})).all()


@pytest.mark.parametrize("colour", [(0, 0, 0), (100, 100, 100), (13, 201, 77), (255, 255, 255)])
def test_flat_pictures_give_the_defined_values(colour):
    flat = np.full((48, 48, 3), colour, np.uint8)

    def nonzero(name, **parameters):
        return {key: value for key, value in named(name, flat, **parameters).items() if value}

    assert nonzero("texture") == {"glcm_energy": 1, "glcm_homogeneity": 1}
    assert len(nonzero("texture", layout="blocks")) == 18
    matrices = ("near", "far", "near_far")
    assert nonzero("cooccurrence") == {f"{c}_{m}_22": 1 for c in "rgbvy" for m in matrices}
    assert nonzero("cooccurrence", variant="triples") == {f"{c}_triple_222": 1 for c in "rgbvy"}
    assert named("lbp", flat)["lbp_p24_r3_24"] >= np.float32((42 / 48) ** 2)
    assert not compute_feature("gabor_maps", 1, flat, {})[:9].any()
    assert_allclose(compute_feature("dct", 1, flat, {"log": True})[3:], 0, atol=1e-9)


def test_names_point_at_their_values():
    image = np.zeros((48, 48, 3), np.uint8)
    image[:16:2, 32:] = 200, 0, 0
    texture = named("texture", image, layout="blocks", colour_histograms=True)
    varied = [key for key, value in texture.items() if value and key.endswith("grey_variance")]
    assert varied == ["block13_grey_variance"]
    assert texture["block13_haar_horizontal_energy"] > 0 == texture["block13_haar_vertical_energy"]
    assert texture["colour_r_12"] == pytest.approx(1 / 18)
    assert named("pixels", image)["pixel_2_40_r"] == 200


def test_pixels_can_be_drawn_again():
    assert_array_equal(compute_feature("pixels", 1, NOISE, {}).reshape(NOISE.shape), NOISE)


@pytest.mark.parametrize(
    ("name", "version", "shape", "parameters", "message"),
    [
        ("hog", 1, (64, 64), {}, "feature 'hog' is unknown. Use one of .*lbp, "),
        ("lbp", 2, (64, 64), {}, "version 2.*train it again"),
        ("lbp", 1, (64, 64), {"radius": 2}, "no parameters. radius: unknown key"),
        ("texture", 1, (64, 64, 3), {"layout": "grid"}, "layout: .*'whole' or 'blocks'"),
        ("texture", 1, (64, 64), {}, "`colour`.*RGB"),
        ("texture", 1, (16, 16, 3), {}, "at least 32 pixels"),
        ("gabor_maps", 1, (64, 64, 3), {"wavelengths": []}, "wavelengths: .*at least 1"),
        ("gabor_maps", 1, (64, 64, 3), {"wavelengths": [0]}, "wavelengths.0: .*greater"),
        ("gabor_maps", 1, (64, 64, 3), {"wavelengths": [2, 2.0]}, "listed twice"),
        ("pixels", 1, (64, 64, 4), {}, r"shape \(64, 64, 4\)"),
    ],
)
def test_a_wrong_request_names_its_cause(name, version, shape, parameters, message):
    with pytest.raises(ModelError, match=message):
        check_feature(name, version, shape, parameters)
    with pytest.raises(ModelError, match=message):
        compute_feature(name, version, np.zeros(shape, np.uint8), parameters)


@pytest.mark.parametrize("name", FEATURES.names())
def test_the_range_of_floats_is_not_guessed(name):
    with pytest.raises(DataError, match="uint8"):
        compute_feature(name, 1, NOISE / 255, {})


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], check=True, **options)


def test_the_registry_loads_no_kernel_library():
    python(
        "import sys, facevet.pipeline.crops\n"
        "assert not {'numba', 'pywt', 'scipy'} & set(sys.modules)"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="sets the user's cache folder as Linux does")
@pytest.mark.parametrize("home_is_writable", [True, False])
def test_kernels_run_from_a_read_only_install(tmp_path, home_is_writable):
    # Permissions don't stop root, so files stand where the folders would be made.
    shutil.copy(ROOT / "src/facevet/features/compiling.py", tmp_path)
    (tmp_path / "kernel.py").write_text(
        "from compiling import compiled\n@compiled\ndef double(x):\n    return 2 * x\n"
    )
    (tmp_path / "__pycache__").touch()
    home = tmp_path / ("home" if home_is_writable else "__pycache__")
    environment = os.environ | {"XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    python("import kernel; assert kernel.double(2) == 4", cwd=tmp_path, env=environment)
    assert bool(list(tmp_path.rglob("*.nbi"))) == home_is_writable
