# Liveness from a pretrained CNN, all of it fine-tuned. Set task=deepfake for face swaps.
method: cnn
task: liveness
inputs:
  face: {crop: square, scale: 1.3, size: 224, colour: rgb, resize: bilinear}
learner:
  backbone: microsoft/resnet-50
  epochs: 5
  batch_size: 32
  learning_rate: 1.0e-4
  head_learning_rate: 1.0e-3
  schedule: cosine
  warmup: 0.05
profiles:
  quick:
    max_samples: 400
    sampling: {mode: spread, count: 2}
    inputs:
      face: {size: 96}
    learner: {epochs: 3, batch_size: 8}
