# The bundled face-swap model: DINOv2-small, tuned on self-blended faces and real swaps.
method: vit-lora
task: deepfake
covers: [face_swap]
inputs:
  face: {crop: square, scale: 1.3, size: 168, colour: rgb, resize: area}
sampling: {mode: rate, per_second: 2, count: 8}
pooling: {rule: worst_window, window_seconds: 2}
quality:
  min_face_pixels: 40
  min_brightness: 30
  min_contrast: 8
  max_clipped: 0.3
  min_sharpness: 0.08
  max_blockiness: 6
  max_noise: 3
  min_context: 1.15
  min_visible: 0.7
  min_colour: 2
  max_roll_degrees: 45
synthesis: {attacks: swap, rows: 28000, frames_per_video: 24}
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
thresholds: {rule: band, apcer: 0, bpcer: 0, margin: 0.1}
quantise: true
memory: 2000
card:
  terms: CC BY 4.0. Credit facevet and the sources below.
  sources:
    - {name: "DINOv2-small (Oquab et al. 2023), the backbone", terms: Apache-2.0}
    - name: Real faces in the wild, by their look from OpenForensics (Le et al. 2021)
      terms: CC BY 4.0, as re-users report it; the origin is inferred
    - {name: Face Research Lab London Set (DeBruine and Jones 2017), terms: CC BY 4.0}
    - name: SDFVD, clips 1 to 35 without 10, and their swaps
      terms: CC BY 4.0, as re-users report it
  limits:
    - It covers face swaps only. Generated faces, lip-sync, reenactment and sound are not checked.
    - Its real swaps all come from one tool, and its thresholds were set on held-out people of that one set.
    - Blur, compression or a small face let more swaps pass.
profiles:
  quick:
    max_samples: 200
    memory: 100
    synthesis: {rows: 400}
    learner: {batch_size: 16, precision: auto}
