"""The deep methods. Their learners are imported on use, so checking a recipe needs no torch."""

from facevet.learning.contract import Learner, Method, Run
from facevet.learning.deep.settings import (
    CnnSettings,
    GaborSettings,
    LoraSettings,
    ProbeSettings,
    RegressionSettings,
    StudentSettings,
)


def _vit(settings: ProbeSettings, run: Run) -> Learner:
    from facevet.learning.deep.vit_learner import VitLearner

    return VitLearner(settings, run)


def _student(settings: StudentSettings, run: Run) -> Learner:
    from facevet.learning.deep.student import StudentLearner

    return StudentLearner(settings, run)


def _gabor(settings: GaborSettings, run: Run) -> Learner:
    from facevet.learning.deep.gabor import GaborLearner

    return GaborLearner(settings, run)


def _cnn(settings: CnnSettings, run: Run) -> Learner:
    from facevet.learning.deep.cnn import CnnLearner

    return CnnLearner(settings, run)


CNN = Method(CnnSettings, _cnn)
VIT_PROBE = Method(RegressionSettings, _vit)
VIT_LORA = Method(LoraSettings, _vit)
VIT_STUDENT = Method(StudentSettings, _student)
GABOR_CNN = Method(GaborSettings, _gabor)
