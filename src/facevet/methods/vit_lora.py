"""A frozen vision transformer with low-rank adapters (Hu et al. 2022) and a linear head."""

from facevet.learning.contract import Learner, Method, Run
from facevet.learning.deep.settings import LoraSettings


def _learner(settings: LoraSettings, run: Run) -> Learner:
    from facevet.learning.deep.vit_learner import VitLearner

    return VitLearner(settings, run)


METHOD = Method(LoraSettings, _learner)
