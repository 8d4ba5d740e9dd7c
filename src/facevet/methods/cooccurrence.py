"""Co-occurrence of gradient residuals in five colour channels (after Xia et al. 2022)."""

from facevet.learning.classical.learner import ClassicalLearner
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.contract import Method

METHOD = Method(ClassicalSettings, ClassicalLearner)
