"""Gradient, co-occurrence, wavelet and Gabor statistics, for finding face swaps in little data."""

from facevet.learning.classical.learner import ClassicalLearner
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.contract import Method

METHOD = Method(ClassicalSettings, ClassicalLearner)
