"""The deep methods. Their learners are imported on use, so checking a recipe needs no torch."""

from facevet.learning.contract import Learner, Method, Run
from facevet.learning.deep.settings import (
    GaborSettings,
    LoraSettings,
    ProbeSettings,
    RegressionSettings,
)


def _vit(settings: ProbeSettings, run: Run) -> Learner:
    from facevet.learning.deep.vit_learner import VitLearner

    return VitLearner(settings, run)


def _gabor(settings: GaborSettings, run: Run) -> Learner:
    from facevet.learning.deep.gabor import GaborLearner

    return GaborLearner(settings, run)


VIT_PROBE = Method(RegressionSettings, _vit)
VIT_LORA = Method(LoraSettings, _vit)
GABOR_CNN = Method(GaborSettings, _gabor)
