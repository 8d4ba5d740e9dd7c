"""A linear head on a frozen vision transformer (Dosovitskiy et al. 2021)."""

from facevet.learning.contract import Learner, Method, Run
from facevet.learning.deep.settings import ProbeSettings


def _learner(settings: ProbeSettings, run: Run) -> Learner:
    from facevet.learning.deep.vit_learner import VitLearner

    return VitLearner(settings, run)


METHOD = Method(ProbeSettings, _learner)
