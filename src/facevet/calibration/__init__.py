"""Moving a model's threshold to meet a target error rate on the user's own data."""

from facevet.calibration.running import DEFAULT_TARGET, Calibration, calibrate
from facevet.calibration.target import Target

__all__ = ["DEFAULT_TARGET", "Calibration", "Target", "calibrate"]
