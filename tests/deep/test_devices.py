import pytest
import torch

from facevet.learning.deep.batches import number_type
from facevet.learning.deep.losses import binary_cross_entropy, register_loss
from tests.deep.support import examples, new_learner


@pytest.mark.parametrize(
    ("precision", "device", "instructions", "expected"),
    [
        ("fastest", "cpu", {"avx512_bf16": True, "amx_bf16": False}, torch.bfloat16),
        ("fastest", "cpu", {"avx512_bf16": False, "amx_bf16": True}, torch.bfloat16),
        ("fastest", "cpu", {"avx512_bf16": False, "amx_bf16": False}, torch.float32),
        ("fastest", "cpu", {"neon": True}, torch.float32),
        ("fastest", "mps", {"avx512_bf16": True}, torch.float32),
        ("fastest", "cuda", {"avx512_bf16": True}, torch.float16),
        ("auto", "cpu", {"avx512_bf16": True}, torch.float32),
        ("auto", "cuda", {}, torch.float16),
        ("fp32", "cuda", {}, torch.float32),
    ],
)
def test_the_number_type_suits_the_hardware(monkeypatch, precision, device, instructions, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: instructions)
    assert number_type(precision, torch.device(device)) == expected


@pytest.mark.parametrize(
    ("precision", "numbers"),
    [("fp16", torch.float16), ("bf16", torch.bfloat16), ("fp32", torch.float32)],
)
def test_a_cpu_trains_in_the_precision_that_was_asked_for(tmp_path, backbone, precision, numbers):
    seen = set()

    def watching(outputs, targets):
        seen.add((torch.ones(1, 1) @ torch.ones(1, 1)).dtype)
        return binary_cross_entropy(outputs, targets)

    register_loss("watching", watching)
    settings = {
        "epochs": 3,
        "batch_size": 4,
        "learning_rate": 0.02,
        "losses": [{"name": "watching"}],
    }
    learner = new_learner(tmp_path, backbone=backbone, precision=precision, **settings)
    learner.fit(examples(), None)
    assert seen == {numbers}
    assert learner.epochs[-1].training_loss < 0.65  # Guessing gives ln 2.
