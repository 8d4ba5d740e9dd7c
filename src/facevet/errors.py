"""Errors a user can act on. Each message names the cause and, where there is one, the remedy."""


class FacevetError(Exception):
    """Base of every error that is the input's or the call's fault rather than a bug."""


class MediaError(FacevetError):
    """A photo or video can't be read, or is past a stated limit."""


class ModelError(FacevetError):
    """A model file is missing, damaged, foreign or unfit for the job."""


class DataError(FacevetError):
    """A data set, manifest or score file can't be used as it is."""


class RecipeError(FacevetError):
    """A recipe or an override is wrong."""


class TrainingError(FacevetError):
    """Training ran but gave no model that can be trusted."""
