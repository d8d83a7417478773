"""Saves an array of any library, on any device, as a file that the program reads."""

import ctypes
import importlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def save(path: Path, array: Any) -> None:
    # A tensor can exist only if its caller has imported PyTorch.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        _save_tensor(path, array)
    else:
        _save_through_numpy(path, array)


def _save_tensor(path: Path, tensor: Any) -> None:
    """NumPy lacks bf16 and fp8, and may not be installed, so the bytes are read where they lie."""
    dense = tensor.detach().to_dense().cpu().resolve_conj().resolve_neg().contiguous()
    values = (ctypes.c_char * (dense.numel() * dense.element_size())).from_address(dense.data_ptr())
    _write(path, str(dense.dtype), dense.shape, memoryview(values))


def _save_through_numpy(path: Path, array: Any) -> None:
    numpy = importlib.import_module("numpy")
    # CuPy refuses to copy to the host unless it is asked to.
    cupy = sys.modules.get("cupy")
    on_host = numpy.asarray(array.get() if cupy and isinstance(array, cupy.ndarray) else array)
    if on_host.dtype.hasobject:
        raise TypeError(f"{path.name} must be an array of numbers, not this {type(array).__name__}")
    values = numpy.ascontiguousarray(on_host, on_host.dtype.newbyteorder("="))
    _write(path, on_host.dtype.name, on_host.shape, values.reshape(-1).view("u1").data)


def _write(path: Path, dtype: str, shape: Sequence[int], values: memoryview) -> None:
    """The layout is that of safetensors, in which gpudiag takes any library's name for a type."""
    entry = {"dtype": dtype, "shape": list(shape), "data_offsets": [0, values.nbytes]}
    header = json.dumps({path.name: entry}).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.writelines([len(header).to_bytes(8, "little"), header, values])
