import numpy as np
import pytest

from facevet.core.types import Box
from facevet.faces.tones import apparent_tone


@pytest.mark.parametrize(
    ("cheeks", "tone"),
    [
        ((240, 205, 185), "light"),
        ((190, 140, 110), "medium"),
        ((150, 105, 75), "brown"),
        ((75, 50, 38), "dark"),
        ((0, 0, 0), "dark"),
    ],
)
def test_the_cheeks_decide_and_not_the_surroundings(cheeks, tone):
    pixels = np.full((200, 200, 3), 128, np.uint8)
    pixels[90:125, 65:135] = cheeks
    assert apparent_tone(pixels, Box(50, 50, 100, 100)) == tone
