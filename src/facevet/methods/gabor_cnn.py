"""A small convolutional network on nine Gabor maps and the three colour channels."""

from facevet.learning.contract import Learner, Method, Run
from facevet.learning.deep.settings import GaborSettings


def _learner(settings: GaborSettings, run: Run) -> Learner:
    from facevet.learning.deep.gabor import GaborLearner

    return GaborLearner(settings, run)


METHOD = Method(GaborSettings, _learner)
