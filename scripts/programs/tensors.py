#!/usr/bin/env python3
"""tensors.py NAME: right and mistaken uses of PyTorch's streams, and of kernels from Python."""

import sys
from collections.abc import Callable
from functools import partial

import torch
import triton
import triton.language as tl

SCALE = """extern "C" __global__ void scale(float* y, float factor, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] *= factor;
}"""


def side_stream(waits: bool, records: bool) -> None:
    side, x = torch.cuda.Stream(), torch.ones(1000, device="cuda")
    if waits:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        doubled = 2 * x
    if records:
        x.record_stream(side)
    del x
    zeros = torch.zeros(1000, device="cuda")
    torch.cuda.synchronize()
    print(doubled[0].item(), zeros[0].item())


def graph_with_random_numbers() -> None:
    torch.manual_seed(1)
    x, graph = torch.ones(1000, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x + torch.rand_like(x)
    graph.replay()
    print(y[0].item())


def download(waits: bool) -> None:
    values = torch.ones(1000, device="cuda").to("cpu", non_blocking=True).numpy()
    if waits:
        torch.cuda.synchronize()
    print(values.sum())


@triton.jit  # type: ignore[misc, untyped-decorator, unused-ignore]
def copy_kernel(x, y, n, BLOCK: tl.constexpr, MASKS: tl.constexpr):  # type: ignore[no-untyped-def]
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + i, i < n), i < (n if MASKS else n + BLOCK))


def triton_copy(is_transposed: bool = False, masks: bool = True) -> None:
    """Without the mask it stays inside the 512 bytes to which PyTorch rounds the tensor up."""
    x = torch.arange(100.0, device="cuda").view(20, 5)
    x = x.t() if is_transposed else x
    y = torch.zeros(x.shape, device="cuda")
    copy_kernel[(1,)](x, y, 100, 128, masks)
    print(y[0, 1].item())


def kernel_beside_side_stream(is_in_side_stream: bool) -> None:
    """An extension that names no stream launches in the default one, as this does."""
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        x = torch.arange(100.0, device="cuda")
        y = torch.empty_like(x)
        with torch.cuda.stream(side if is_in_side_stream else torch.cuda.default_stream()):
            copy_kernel[(1,)](x, y, 100, 128, True)
        print(y.sum().item())


def cupy_scale(converts: bool) -> None:
    import cupy

    y = cupy.ones(100, cupy.float32)
    cupy.RawKernel(SCALE, "scale")((1,), (128,), (y, cupy.float32(3) if converts else 3.0, 100))
    print(y.get()[0])


PROGRAMS: dict[str, Callable[[], None]] = {
    "torch-side-stream": partial(side_stream, waits=True, records=True),
    "torch-no-wait-stream": partial(side_stream, waits=False, records=True),
    "torch-no-record-stream": partial(side_stream, waits=True, records=False),
    "torch-graph": graph_with_random_numbers,
    "torch-download": partial(download, waits=True),
    "torch-download-read-early": partial(download, waits=False),
    "triton-copy": triton_copy,
    "triton-transposed": partial(triton_copy, is_transposed=True),
    "triton-no-mask": partial(triton_copy, masks=False),
    "kernel-in-side-stream": partial(kernel_beside_side_stream, is_in_side_stream=True),
    "kernel-in-default-stream": partial(kernel_beside_side_stream, is_in_side_stream=False),
    "cupy-scale": partial(cupy_scale, converts=True),
    "cupy-python-float": partial(cupy_scale, converts=False),
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]]()
