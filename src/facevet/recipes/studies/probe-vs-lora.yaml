# A linear probe beside LoRA, on one backbone.
recipes: [vit-probe, vit-lora]
