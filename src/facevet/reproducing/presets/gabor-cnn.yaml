# A small network on Gabor maps, split by frame and by video.
title: A network on Gabor maps of UADFV, after EduardoH0/deepfakes_detection
notes:
  - The original publishes no figure for this network.
recipe:
  name: gabor-cnn
  method: gabor-cnn
  task: deepfake
  inputs:
    face: {crop: box, size: 200, colour: rgb, resize: bilinear, feature: {name: gabor_maps}}
  sampling: {mode: spread, count: 10}
  thresholds: {rule: fixed}
  learner:
    network: one_stage
    epochs: 13
    batch_size: 64
    optimiser: sgd
    learning_rate: 0.01
    weight_decay: 1.0e-4
tables:
  network:
    caption: A fifth of the frames, or of the videos, is the test part.
    splits: {by frame (leaky): by-frame, by video: holdout}
    figures: [auc, accuracy, f1_macro, apcer_pooled, bpcer]
profiles:
  quick:
    max_files: 100
    set: {sampling.count: 4, inputs.face.size: 48, learner.epochs: 2, learner.batch_size: 16}
