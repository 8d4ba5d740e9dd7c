import pytest
import torch

from facevet.learning.deep.devices import number_type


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
