# The bundled liveness model: DINOv2-small, tuned on made-up prints and screens.
method: vit-lora
task: liveness
covers: [print, screen]
inputs:
  # Wide, since the edge of a screen is the surest cue and often lies far from the face.
  face: {crop: square, scale: 4, size: 140, colour: rgb, resize: area}
sampling: {mode: rate, per_second: 2, count: 8}
pooling: {rule: worst_window, window_seconds: 2}
# From benchmarks/limits.py.
quality:
  min_face_pixels: 30
  min_brightness: 18
  min_contrast: 5
  max_clipped: 0.55
  min_sharpness: 0.09
  max_blockiness: 5
  max_noise: 7
  min_context: 1.4
  min_visible: 0.74
  min_colour: 2
  max_roll_degrees: 45
synthesis: {attacks: presentation, rows: 24000, frames_per_video: 8, backgrounds: rooms}
learner:
  backbone: facebook/dinov2-small
  embedding: class_and_mean
  rank: 8
  projections: [q, k, v, output, mlp]
  train_norms: true
  epochs: 1
  batch_size: 32
  learning_rate: 4.0e-4
  weight_decay: 0.01
  schedule: cosine
  warmup: 0.06
  label_smoothing: 0.05
  precision: fastest
  keep: last
  augmentation: {colour: 0, blur: 0, flip: 0}
validation: {share: 0}
thresholds: {rule: band, apcer: 0.02, bpcer: 0.005}
quantise: true
memory: 2000
card:
  terms: CC BY 4.0. Credit facevet and the sources below.
  sources:
    - {name: "DINOv2-small (Oquab et al. 2023), the backbone", terms: Apache-2.0}
    - name: Real faces in the wild, by their look from OpenForensics (Le et al. 2021)
      terms: CC BY 4.0, as re-users report it; the origin is inferred
    - {name: Face Research Lab London Set (DeBruine and Jones 2017), terms: CC BY 4.0}
    - {name: "webcam-screens, live frames and screen replays from one webcam", terms: MIT}
    - {name: "Open Images, indoor scenes as backgrounds", terms: CC BY 2.0}
  limits:
    - Judging a file does not stop video that is injected in place of a camera.
    - 3D masks and make-up are untested.
    - Nearly all training attacks are made up. A screen or print whose edge is out of view is the hardest case.
    - The validation attacks are prints before one webcam, and easier than screens.
profiles:
  quick:
    max_samples: 200
    memory: 100
    synthesis: {rows: 400}
    learner: {batch_size: 16, precision: auto}
