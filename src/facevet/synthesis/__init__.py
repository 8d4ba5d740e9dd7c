"""Made-up attacks for training."""
