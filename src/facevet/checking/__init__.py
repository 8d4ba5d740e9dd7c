"""From a photo or video to verdicts."""
