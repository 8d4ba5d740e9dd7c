# The bundled face-swap model: DINOv2-small, distilled from deepfake-large. It needs a GPU.
extends: vit-student
task: deepfake
covers: [face_swap]
inputs:
  # Tight, since the traces are fine, and every pixel of room is one less of face.
  face: {crop: square, scale: 1.05, size: 168, colour: rgb, resize: area}
sampling: {mode: rate, per_second: 2, count: 8}
pooling: {rule: worst_window, window_seconds: 2}
quality:
  min_face_pixels: 32
  min_brightness: 15
  min_contrast: 4
  max_clipped: 0.4
  min_sharpness: 0.08
  max_blockiness: 6
  max_noise: 3
  min_context: 0.8
  min_visible: 0.7
  min_colour: 0
  max_roll_degrees: 45
seed: 1
synthesis:
  attacks: swap
  rows: 128000
  frames_per_video: 16
  # Few from the restorer and the VAE, whose traces a small model confuses with a video codec's.
  swaps:
    self-blend: 1.3
    lookalike: 1
    linear autoencoder: 1
    restored: 1
    autoencoder: 1
    gan: 0.8
    restorer: 0.25
    vae: 0.15
learner:
  teacher: deepfake-large.onnx
  size: 168
  logit_weight: 1
  epochs: 7
  batch_size: 128
  learning_rate: 6.0e-5
  head_learning_rate: 2.0e-4
  precision: bf16
  compile: true
  mixing: 0.1
  augmentation: {colour: 0.2, zoom: 0.35}
validation: {share: 0}
thresholds: {rule: band, apcer: 0.15, bpcer: 0.005}
quantise: true
weight_levels: 48
memory: 1000
card:
  terms: CC BY 4.0. Credit facevet and the sources below.
  sources:
    - {name: "DINOv2-small (Oquab et al. 2023), the backbone", terms: Apache-2.0}
    - {name: "DINOv2-large, the teacher's backbone", terms: Apache-2.0}
    - name: Real faces in the wild, by their look from OpenForensics (Le et al. 2021)
      terms: CC BY 4.0, as re-users report it; the origin is inferred
    - {name: Face Research Lab London Set (DeBruine and Jones 2017), terms: CC BY 4.0}
    - name: SDFVD, clips 1 to 35 without 10, and their swaps
      terms: CC BY 4.0, as re-users report it
    - name: People who hold phones, github.com/AMEERAZAM08/Cell-Phone-Custom-Object-Detection-v2-Using-Yolov7
      terms: CC BY 4.0 as stated; by their names from Open Images, CC BY 2.0
    - {name: "Live webcam frames, github.com/Eyashita/VisageTrack", terms: MIT}
    - {name: "Live webcam frames, github.com/Rounakdeepsingh/Face_Anti_Spoofing_System", terms: MIT}
    - {name: "Live webcam frames, github.com/caiofsan/detector_sonolencia", terms: CC BY 4.0}
    - {name: "Live clips, github.com/intel-iot-devkit/sample-videos", terms: CC BY 4.0}
    - {name: "Stable Diffusion's VAE (sd-vae-ft-mse), which redrew training faces", terms: MIT}
  limits:
    - It covers face swaps only. It does not detect generated faces, lip-sync, reenactment or sound.
    - Its real training swaps all come from one tool.
    - The development sets chose its recipe and its thresholds, so expect more errors on other tools.
    - Blur, compression or a small face let more swaps pass.
profiles:
  quick:
    memory: 100
    synthesis: {rows: 400, autoencoder_steps: 20}
    learner: {batch_size: 16, precision: auto, compile: false}
