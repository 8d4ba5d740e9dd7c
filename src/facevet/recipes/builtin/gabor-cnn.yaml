# Deepfakes from a small convolutional network on Gabor maps and colour.
method: gabor-cnn
task: deepfake
inputs:
  face:
    crop: box
    size: 200
    colour: rgb
    resize: bilinear
    feature: {name: gabor_maps}
sampling: {mode: spread, count: 8}
learner:
  network: one_stage
  epochs: 13
  batch_size: 64
  optimiser: sgd
  learning_rate: 0.01
  weight_decay: 1.0e-4
profiles:
  quick:
    max_samples: 400
    sampling: {count: 4}
    inputs:
      face: {size: 64}
    learner: {epochs: 4, batch_size: 16}
