# LoRA on each attention projection alone, on the usual pair, and on all four.
recipes: [vit-lora]
grid:
  learner.projections: [[q], [k], [v], [output], [q, v], [q, k, v, output]]
