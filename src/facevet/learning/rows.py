"""Gathering a model's inputs row by row, without holding a large set in memory."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

IN_MEMORY_BYTES = 64_000_000


class RowWriter:
    """Small arrays stay in memory. Large ones map a nameless file, which a kill can't leave behind.

    That file lies in `folder`, as the system's temporary folder is often itself in memory.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, IO[bytes]] = {}
        self._layouts: dict[str, tuple[np.dtype, tuple[int, ...]]] = {}

    def append(self, rows: Mapping[str, np.ndarray]) -> None:
        """Add rows to each named array. The first axis counts them."""
        for name, values in rows.items():
            layout = values.dtype, values.shape[1:]
            if self._layouts.setdefault(name, layout) != layout:
                raise ValueError(f"{name}: rows of {layout} follow rows of {self._layouts[name]}")
            if name not in self._files:
                self._files[name] = tempfile.SpooledTemporaryFile(  # noqa: SIM115
                    IN_MEMORY_BYTES, dir=str(self._folder)
                )
            self._files[name].write(values.tobytes())

    def finish(self) -> dict[str, np.ndarray]:
        """The arrays, which are read-only if they are large."""
        arrays = {}
        for name, file in self._files.items():
            dtype, row_shape = self._layouts[name]
            with file:
                large = file.tell() > IN_MEMORY_BYTES
                file.seek(0)
                # A plain view, since joblib takes a `memmap` to have a file name.
                flat = (
                    np.frombuffer(np.memmap(file, np.uint8, mode="r").data, dtype)
                    if large
                    else np.frombuffer(bytearray(file.read()), dtype)
                )
            arrays[name] = flat.reshape(-1, *row_shape)
        return arrays
