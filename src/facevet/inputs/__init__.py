"""From a frame and a face to what a model receives."""
