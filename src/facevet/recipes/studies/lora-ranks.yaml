# LoRA of ranks 1 to 16 on the query and value projections.
recipes: [vit-lora]
grid:
  learner.rank: [1, 2, 4, 8, 16]
