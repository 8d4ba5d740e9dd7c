"""Where a network runs, and with which numbers."""

import torch

from facevet.core.errors import RecipeError

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA, else MPS, else the CPU."""
    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in present:
        raise RecipeError(f"device: torch finds no {name} here. Use {' or '.join(present)}.")
    return torch.device(wanted)


def number_type(precision: str, device: torch.device) -> torch.dtype:
    if precision in _TYPES:
        return _TYPES[precision]
    if device.type == "cuda":
        return torch.float16
    if precision == "fastest" and device.type == "cpu" and _has_bfloat16_instructions():
        return torch.bfloat16
    return torch.float32


def _has_bfloat16_instructions() -> bool:
    """Without them torch emulates bfloat16, which is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
