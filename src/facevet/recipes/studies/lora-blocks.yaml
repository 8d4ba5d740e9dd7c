# LoRA on the first, middle or last third of 12 blocks, and on all.
recipes: [vit-lora]
grid:
  blocks:
    first: {learner.blocks: [0, 1, 2, 3]}
    middle: {learner.blocks: [4, 5, 6, 7]}
    last: {learner.blocks: [8, 9, 10, 11]}
    all: {learner.blocks: null}
