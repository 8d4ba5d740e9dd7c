# The bundled face-swap model: DINOv2-small, tuned on self-blended faces and real swaps.
extends: liveness
task: deepfake
covers: [face_swap]
inputs:
  face: {scale: 1.3, size: 168}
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
synthesis: {attacks: swap, rows: 28000, frames_per_video: 24, backgrounds: null}
thresholds: {apcer: 0, bpcer: 0, margin: 0.1}
card:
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
