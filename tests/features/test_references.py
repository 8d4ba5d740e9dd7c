"""Every kernel against an independent reference, on real faces and on random pictures."""

import numpy as np
import pytest
import scipy.fft
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from facevet.features.cooccurrence import residual_cooccurrence
from facevet.features.gabor import gabor_channels, gabor_maps
from facevet.features.lbp import SCALES, lbp_codes, lbp_histograms
from facevet.features.representations import dct_coefficients, inverse_dct
from facevet.features.texture import (
    detail_statistics,
    glcm_statistics,
    gradient_statistics,
    pyramid_statistics,
    rgb_histograms,
    texture_statistics,
)
from tests.features import references
from tests.features.pictures import grey_pictures, pictures


def share_of_differing_codes(grey, scale):
    differs = lbp_codes(grey, *scale) != references.lbp_codes(grey, *scale)
    assert not (differs & ~references.lbp_ties(grey, *scale)).any()
    return differs.mean()


def test_lbp_of_a_face_differs_only_at_rare_ties(face):
    grey = face(64, "L")
    shares = [share_of_differing_codes(grey, scale) for scale in SCALES]
    assert max(shares) < 0.01
    assert_allclose(lbp_histograms(grey), references.lbp_histograms(grey), atol=max(shares) + 1e-7)


@given(grey_pictures(), st.sampled_from([*SCALES, (4, 1), (12, 5)]))
def test_lbp_differs_only_at_ties(grey, scale):
    share_of_differing_codes(grey, scale)


@given(grey_pictures())
def test_lbp_ignores_a_quarter_turn_exactly(grey):
    assert_array_equal(lbp_histograms(np.rot90(grey)), lbp_histograms(grey))


def test_gabor_channels_of_a_face(face):
    image = face(200)
    channels = gabor_channels(image)
    assert_allclose(channels[:9], references.gabor_maps(references.luma(image)), atol=1e-4)
    assert_array_equal(channels[9:], image.transpose(2, 0, 1))


@settings(max_examples=8)
@given(grey_pictures())
def test_gabor_maps(grey):
    assert_allclose(gabor_maps(grey), references.gabor_maps(grey.astype(float)), atol=1e-4)


def test_gabor_tiles_leave_no_seam():
    grey = np.random.default_rng(0).integers(0, 256, (215, 230), np.uint8)
    assert_allclose(gabor_maps(grey), references.gabor_maps(grey.astype(float)), atol=1e-4)


@given(grey_pictures(smallest=2))
def test_glcm_statistics(grey):
    assert_allclose(glcm_statistics(grey), references.glcm_statistics(grey), atol=1e-9)


@given(pictures())
def test_gradient_statistics(image):
    expected = references.gradient_statistics(references.luma(image))
    assert_allclose(gradient_statistics(image), expected, atol=1e-8)


@given(pictures(smallest=32, largest=70))
def test_wavelet_statistics(image):
    assert_allclose(detail_statistics(image), references.detail_statistics(image), atol=1e-9)
    expected = references.pyramid_statistics(references.luma(image))
    assert_allclose(pyramid_statistics(image), expected, atol=1e-9)


@given(pictures())
def test_rgb_histograms(image):
    expected = [np.histogram(image[..., channel], 16, (0, 256))[0] for channel in range(3)]
    assert_allclose(rgb_histograms(image), np.ravel(expected) / image[..., 0].size, atol=1e-7)


def test_both_texture_layouts_of_a_face(face):
    image = face(200)
    grid = [image[y : y + 66, x : x + 66] for y in (0, 66, 132) for x in (0, 66, 132)]
    for layout, blocks in (("whole", [image]), ("blocks", grid)):
        expected = references.texture_statistics(image, blocks)
        assert_allclose(texture_statistics(image, layout=layout), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("min_max", [True, False])
@pytest.mark.parametrize("variant", ["pairs", "triples"])
class TestResidualCooccurrence:
    @staticmethod
    def compare(image, **parameters):
        expected = references.residual_cooccurrence(image, **parameters)
        assert_allclose(residual_cooccurrence(image, **parameters), expected, rtol=1e-6)

    @pytest.mark.parametrize("size", [128, 256])
    def test_a_face(self, face, size, variant, min_max):
        self.compare(face(size), variant=variant, min_max=min_max)

    def test_random_pictures(self, variant, min_max):
        given(pictures(smallest=5))(
            lambda image: self.compare(image, variant=variant, min_max=min_max)
        )()


def compare_dct(image):
    expected = scipy.fft.dctn(image.astype(float), axes=(0, 1), norm="ortho")
    assert_allclose(dct_coefficients(image), expected.ravel(), rtol=1e-6, atol=1e-8)
    logs = np.log(1 + np.abs(expected))
    assert_allclose(dct_coefficients(image, log=True), logs.ravel(), rtol=1e-6, atol=1e-8)
    assert_allclose(inverse_dct(expected), image, atol=1e-8)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_dct_of_a_face(face, mode):
    compare_dct(face(128, mode))


@given(pictures() | grey_pictures())
def test_dct(image):
    compare_dct(image)
