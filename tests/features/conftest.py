import numpy as np
import pytest
import skimage.data
from PIL import Image

from tests.support import shared

_REAL = ("faces-in-the-wild", "portraits", "nuaa-sample")


@pytest.fixture(scope="session", params=["astronaut", *_REAL])
def face(request):
    """A real face, as a function of the size and Pillow mode wanted."""
    if request.param == "astronaut":
        picture = Image.fromarray(skimage.data.astronaut()[40:200, 145:305])
    else:
        picture = Image.open(min(shared(f"data/{request.param}").rglob("*.jpg")))
    return lambda size, mode="RGB": np.asarray(picture.convert(mode).resize((size, size)))
