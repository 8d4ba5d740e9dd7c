# Liveness from a linear head on a frozen ViT-B/16.
method: vit-probe
task: liveness
inputs:
  # Wide enough to show the edge of a screen or print. docs/studies.md has the figures.
  face: {crop: square, scale: 4, size: 224, colour: rgb, resize: area}
learner:
  backbone: google/vit-base-patch16-224-in21k
  epochs: 5
  batch_size: 64
  learning_rate: 1.0e-4
  weight_decay: 1.0e-5
profiles:
  quick:
    max_samples: 400
    sampling: {mode: spread, count: 2}
    inputs:
      face: {size: 112}
    learner:
      backbone: facebook/dinov2-small
      epochs: 2
      batch_size: 16
      learning_rate: 1.0e-3
