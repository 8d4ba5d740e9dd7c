"""From a photo, video or camera to a verdict."""
