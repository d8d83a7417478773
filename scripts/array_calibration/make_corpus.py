"""Runs every group of kernels on the GPU and saves the outputs."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from .corpus import Entry, group_file, write_index
from .kernels import attention, convolution, elementwise, norms, products, softmax, sums, transforms
from .kernels.group import Draw, Group, Kernel

MODULES = (products, attention, convolution, norms, softmax, sums, elementwise, transforms)
RECIPES = {recipe.name: recipe for module in MODULES for recipe in module.RECIPES}


def assert_close_passes(actual: Tensor, expected: Tensor) -> bool:
    try:
        torch.testing.assert_close(actual, expected)
    except AssertionError:
        return False
    return True


def allclose_passes(actual: Tensor, expected: Tensor) -> bool:
    """NumPy has no bf16, so its users widen to fp32 first."""
    return bool(np.allclose(actual.float().cpu().numpy(), expected.float().cpu().numpy()))


def references(group: Group) -> dict[str, Tensor]:
    expected = (group.library or group.formula)(*group.inputs)
    exact = group.formula(*(x.double() if x.is_floating_point() else x for x in group.inputs))
    wider = torch.float64 if expected.dtype == torch.float32 else torch.float32
    operands = dict(zip("ab", group.inputs, strict=True)) if group.product else {}
    return {"expected": expected, "exact": exact.to(wider), **operands}


def output_of(kernel: Kernel, group: Group, expected: Tensor) -> Tensor:
    output = kernel.compute(*group.inputs).detach().to(expected.dtype)
    if output.shape != expected.shape:
        raise ValueError(f"the shape is {output.shape}, not {expected.shape}")
    return output


def make_group(folder: Path, seed: int, name: str) -> tuple[list[Entry], list[str]]:
    """Returns the entries, and an error for each kernel that raised.

    A kernel that repeats another's bits adds nothing, and a bug that leaves the expected bits has
    no effect on these inputs. Both are left out.
    """
    torch.backends.cudnn.allow_tf32 = False
    recipe = RECIPES[name]
    try:
        group = recipe.make(Draw(f"{seed} {name}", recipe.dtype))
        tensors = references(group)
    except Exception as error:
        return [], [f"{name}: {error!r}"]

    expected = tensors["expected"]
    entries: list[Entry] = []
    errors = []
    for kernel in sorted(group.kernels, key=lambda kernel: not kernel.right):
        try:
            output = output_of(kernel, group, expected)
        except Exception as error:
            errors.append(f"{name}:{kernel.name}: {error!r}")
            continue
        seen = [tensors[entry.kernel] for entry in entries] + ([] if kernel.right else [expected])
        if any(torch.equal(output, other) for other in seen):
            continue
        tensors[kernel.name] = output
        peers = assert_close_passes(output, expected), allclose_passes(output, expected)
        entries.append(Entry(name, kernel.name, kernel.right, group.product, kernel.how, *peers))
    on_host = {key: tensor.detach().contiguous().cpu() for key, tensor in tensors.items()}
    save_file(on_host, group_file(folder, name))
    return entries, errors


def make_corpus(folder: Path, seed: int, processes: int) -> bool:
    """Returns whether every kernel ran."""
    folder.mkdir(parents=True, exist_ok=True)
    # Forking spares each worker the import of PyTorch. It is safe until CUDA has started.
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool:
        made = list(pool.map(partial(make_group, folder, seed), RECIPES))
    entries = [entry for own, _ in made for entry in own]
    errors = [error for _, own in made for error in own]
    write_index(folder, entries)
    for error in errors:
        print(error, file=sys.stderr)
    right = sum(entry.right for entry in entries)
    print(f"{right} right and {len(entries) - right} wrong kernels in {len(RECIPES)} groups")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    return not errors
