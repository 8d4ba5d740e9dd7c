"""How poor a face may be before a model stops judging it."""

from pydantic import Field

from facevet.schema import Strict


class QualityLimits(Strict):
    """Bounds on the measures of `faces.quality`. The defaults refuse only specks."""

    min_face_pixels: int = Field(10, ge=0)
    min_brightness: float = Field(0, ge=0, le=255)
    max_clipped: float = Field(1, ge=0, le=1)
    min_sharpness: float = Field(0, ge=0)
    max_blockiness: float | None = Field(None, gt=0)
    max_noise: float | None = Field(None, gt=0)
    min_context: float = Field(0, ge=0)
    min_visible: float = Field(0, ge=0, le=1)
    min_colour: float = Field(0, ge=0)
    max_roll_degrees: float = Field(180, ge=0, le=180)
