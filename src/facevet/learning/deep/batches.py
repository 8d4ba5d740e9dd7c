"""Gathering rows into batches, and running a network over them on a device."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from facevet.core.errors import RecipeError
from facevet.core.threads import in_order
from facevet.learning.contract import Inputs

Rows: TypeAlias = Inputs | Tensor
"""A model's named inputs, or the embeddings that a frozen body made of them."""

_AHEAD = 4
_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def gather(source: Rows, rows: np.ndarray, device: torch.device) -> Any:
    if isinstance(source, Tensor):
        return source[rows]
    tensors = {name: torch.from_numpy(values[rows]) for name, values in source.items()}
    if device.type == "cuda":
        return {name: tensor.pin_memory() for name, tensor in tensors.items()}
    return tensors


def prefetched(load: Callable[[np.ndarray], Any], batches: Sequence[np.ndarray]) -> Iterator[Any]:
    """`load` of each batch, in order. Threads are enough: NumPy copies without the GIL."""
    with ThreadPoolExecutor(_AHEAD) as pool:
        yield from in_order((pool.submit(load, rows) for rows in batches), _AHEAD + 1)


def shuffled(count: int, paired: bool, random: np.random.Generator) -> np.ndarray:
    """Pairs stay side by side: within one batch, all that their rows share cancels out."""
    together = 2 if paired else 1
    return (together * random.permutation(count // together)[:, None] + np.arange(together)).ravel()


def in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Batches of nearly equal size, so that no step rests on a last few rows. Each is sorted, to
    read a memory map forwards."""
    return [np.sort(part) for part in np.array_split(rows, max(-(-len(rows) // size), 1))]


@torch.no_grad()
def apply_to_all(
    network: Callable[[Any], Tensor],
    source: Rows,
    batch_size: int,
    device: torch.device,
    numbers: torch.dtype = torch.float32,
) -> Tensor:
    """The network's float32 result for every row, on the CPU."""
    count = len(source if isinstance(source, Tensor) else next(iter(source.values())))
    batches = in_batches(np.arange(count), batch_size)
    results = []
    with computing_in(numbers, device):
        for batch in prefetched(lambda rows: gather(source, rows, device), batches):
            results.append(network(_on_device(batch, device)).to("cpu", torch.float32, copy=True))
    return torch.cat(results)


def _on_device(batch: Any, device: torch.device) -> Any:
    if isinstance(batch, Tensor):
        return batch.to(device)
    return {name: tensor.to(device) for name, tensor in batch.items()}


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


def computing_in(numbers: torch.dtype, device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, numbers, enabled=numbers != torch.float32)


def _has_bfloat16_instructions() -> bool:
    """Without them torch emulates bfloat16, which is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
