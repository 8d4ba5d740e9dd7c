# The bundled face-swap model: DINOv2-small, tuned on self-blended faces and real swaps.
extends: liveness
task: deepfake
covers: [face_swap]
inputs:
  face: {scale: 1.3, size: 168}
synthesis: {attacks: swap, rows: 32000, frames_per_video: 24, backgrounds: null}
thresholds: {apcer: 0, bpcer: 0, margin: 0.08}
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
