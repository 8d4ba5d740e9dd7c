"""Neural networks: one training loop, shared by the vision transformers and the Gabor CNN."""
