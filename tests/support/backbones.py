"""Tiny random backbones in a folder: offline, and quick to train."""

from pathlib import Path

TINY = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "image_size": 32,
    "patch_size": 8,
}


def tiny_resnet(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1])
    transformers.ResNetForImageClassification(config).save_pretrained(folder)
    return Path(folder)


def tiny_vit(folder, family="vit", **changes):
    """Use it as `learner.backbone`, with inputs whose size is a multiple of 8."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **TINY | changes)
    model = transformers.AutoModel.from_config(config)
    # Fresh biases are 0 and fresh gains 1, which would hide a mistake in reading them.
    for value in model.parameters():
        value.data += 0.05 * torch.randn_like(value)
    model.save_pretrained(folder)
    return Path(folder)
