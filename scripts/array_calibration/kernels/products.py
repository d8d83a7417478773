"""Matrix products: short and long, on normal, positive and constant data."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from .group import Draw, Group, in_fp32, recipes, truncated_to

TILE_K = 32
SPLITS = 8


@triton.jit
def _tiled(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: int,
    n: int,
    k: int,
    span: int,
    PRECISION: tl.constexpr,
    NARROW: tl.constexpr,
) -> None:
    across = tl.cdiv(n, 32)
    rows = (tl.program_id(0) // across * 64 + tl.arange(0, 64))[:, None]
    columns = (tl.program_id(0) % across * 32 + tl.arange(0, 32))[None, :]
    batch = tl.program_id(1)
    first = tl.program_id(2) * span
    total = tl.zeros((64, 32), tl.float32)
    for start in range(first, tl.minimum(k, first + span), 32):
        terms = start + tl.arange(0, 32)
        in_a = (rows < m) & (terms[None, :] < k)
        in_b = (terms[:, None] < k) & (columns < n)
        x = tl.load(a + (batch * m + rows) * k + terms[None, :], in_a, 0.0)
        y = tl.load(b + (batch * k + terms[:, None]) * n + columns, in_b, 0.0)
        total = tl.dot(x, y, total, input_precision=PRECISION)
        if NARROW:
            total = total.to(a.dtype.element_ty).to(tl.float32)
    tl.atomic_add(c + (batch * m + rows) * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def _in_order(a: tl.tensor, b: tl.tensor, c: tl.tensor, m: int, n: int, k: int) -> None:
    row = tl.program_id(0)
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)
    total = tl.zeros((128,), tl.float32)
    for term in range(k):
        y = tl.load(b + (row // m * k + term) * n + columns, columns < n, 0.0)
        total += tl.load(a + row * k + term) * y
    tl.store(c + row * n + columns, total, columns < n)


def span_of(k: int, splits: int) -> int:
    return -(-k // (splits * TILE_K)) * TILE_K


def tiled(
    a: Tensor, b: Tensor, splits: int = 1, precision: str = "ieee", narrow: bool = False
) -> Tensor:
    (m, k), n = a.shape[-2:], b.shape[-1]
    c = torch.zeros(*a.shape[:-1], n, device=a.device)
    grid = (triton.cdiv(m, 64) * triton.cdiv(n, 32), a.numel() // (m * k), splits)
    _tiled[grid](a.contiguous(), b.contiguous(), c, m, n, k, span_of(k, splits), precision, narrow)
    return c


def in_order(a: Tensor, b: Tensor) -> Tensor:
    (m, k), n = a.shape[-2:], b.shape[-1]
    c = torch.zeros(*a.shape[:-1], n, device=a.device)
    grid = (a.numel() // k, triton.cdiv(n, 128))
    _in_order[grid](a.float().contiguous(), b.float().contiguous(), c, m, n, k)
    return c


def terms_of(a: Tensor, b: Tensor, start: int = 0, stop: int | None = None) -> Tensor:
    return a[..., start:stop].float() @ b[..., start:stop, :].float()


def split_k(a: Tensor, b: Tensor, overlap: int = 0) -> Tensor:
    k = a.shape[-1]
    span = span_of(k, SPLITS)
    parts = [terms_of(a, b, start, start + span + overlap) for start in range(0, k, span)]
    return torch.stack(parts).sum(0)


def pairwise(a: Tensor, b: Tensor) -> Tensor:
    return (a.float().unsqueeze(-2) * b.float().mT.unsqueeze(-3)).sum(-1)


def stale_tile(a: Tensor, b: Tensor) -> Tensor:
    c = terms_of(a, b)
    first, second = slice(0, TILE_K), slice(TILE_K, 2 * TILE_K)
    c[..., :4, :8] += (a[..., :4, first] - a[..., :4, second]) @ b[..., second, :8]
    return c


def last_row_short(a: Tensor, b: Tensor) -> Tensor:
    c = terms_of(a, b)
    c[..., -1, :] = terms_of(a, b, stop=-1)[..., -1, :]
    return c


def add_right_kernels(group: Group) -> None:
    group.right("triton", "Triton tiles, summed in fp32", tiled)
    group.right("atomics", "ranges of k joined by fp32 atomics", tiled, splits=SPLITS)
    group.right("in_order", "one fp32 multiply-add after another", in_order)
    group.right("split_k", "ranges of k joined by a second pass in fp32", split_k)
    group.right("pairwise", "fp32 products, then a tree of sums", pairwise)


def add_wrong_kernels(group: Group, draw: Draw, k: int, data: str) -> None:
    """Among many 16-bit terms of one sign, a few more or less are lost in the result's rounding."""
    if data == "normal" or draw.fp32 or k < 100:
        group.wrong("last_term", "the loop ends at k - 1", terms_of, stop=-1)
        if draw.fp32 or k < 1000:
            group.wrong("last_row", "the last row lacks its last term", last_row_short)
        if k > TILE_K:
            group.wrong("k_tail", "k is cut to whole tiles", terms_of, stop=k - k % TILE_K)
    if k > TILE_K:
        group.wrong("overlap", "each range of k runs one tile too far", split_k, overlap=TILE_K)
    if k > 2 * TILE_K and data == "normal":
        group.wrong("stale_tile", "one warp reads the previous tile of A", in_fp32(stale_tile))
    if data != "constant":
        group.wrong("scaled", "alpha is 1.004", lambda a, b: 1.004 * terms_of(a, b))
    if draw.fp32:
        group.wrong("tf32", "tl.dot is left at TF32", tiled, precision="tf32")
    elif k > 1000:
        group.wrong("narrow_sum", "the sum is rounded to 16 bits each tile", tiled, narrow=True)
    elif data == "normal":
        how = "the result is cast by dropping bits"
        group.wrong("truncated", how, lambda a, b: truncated_to(terms_of(a, b), draw.dtype))


def keep_some_wrong_kernels(group: Group, draw: Draw) -> None:
    """Keeps four, so that products do not outnumber the other operators."""
    wrong = [kernel for kernel in group.kernels if not kernel.right]
    for kernel in draw.random.sample(wrong, max(0, len(wrong) - 4)):
        group.kernels.remove(kernel)


def operand(draw: Draw, data: str, *shape: int) -> Tensor:
    if data == "constant":
        return draw.uniform(1, low=0.1, high=0.9).expand(shape).contiguous()
    return draw.normal(*shape) if data == "normal" else draw.uniform(*shape)


def product(draw: Draw, data: str, longest: int) -> Group:
    k = longest if longest <= TILE_K else draw.size(longest * 3 // 4, longest)
    side = max(7, min(100, 100_000 // longest))
    m, n = draw.size(side * 2 // 3, side), draw.size(side * 2 // 3, side + 2)
    a, b = operand(draw, data, m, k), operand(draw, data, k, n)
    group = Group(torch.matmul, a, b, product=True)
    add_right_kernels(group)
    add_wrong_kernels(group, draw, k, data)
    keep_some_wrong_kernels(group, draw)
    return group


def batched_product(draw: Draw) -> Group:
    batch, m, n, k = draw.size(3, 7), draw.size(17, 45), draw.size(17, 45), draw.size(100, 300)
    group = Group(torch.matmul, draw.normal(batch, m, k), draw.normal(batch, k, n), product=True)
    add_right_kernels(group)
    add_wrong_kernels(group, draw, k, "normal")
    keep_some_wrong_kernels(group, draw)
    return group


def scaled_mm(a: Tensor, b: Tensor, scale: float = 1, fast: bool = False) -> Tensor:
    one = torch.ones((), device=a.device)
    by_columns = b.t().contiguous().t()
    return torch._scaled_mm(
        a, by_columns, scale * one, one, out_dtype=torch.bfloat16, use_fast_accum=fast
    )


def scaled_product(draw: Draw, data: str, longest: int) -> Group:
    """fp8 operands and a bf16 result. The library wants multiples of 16."""
    k = 16 * draw.size(longest // 24, longest // 16)
    m, n = draw.size(17, 49), 16 * draw.size(1, 3)
    a, b = operand(draw, data, m, k), operand(draw, data, k, n)
    group = Group(torch.matmul, a, b, product=True)
    group.library = scaled_mm
    group.right("widened", "operands widened to bf16", lambda a, b: a.bfloat16() @ b.bfloat16())
    group.right("in_order", "one fp32 multiply-add after another", in_order)
    if k < 1000:
        group.right("triton", "Triton tiles on fp8 tensor cores", tiled)
        group.right("fast_sum", "scaled_mm with use_fast_accum", scaled_mm, fast=True)
    group.wrong("scale", "the scale assumes a largest value of 440", scaled_mm, scale=448 / 440)
    group.wrong("overlap", "each range of k runs one tile too far", split_k, overlap=TILE_K)
    how = "A passes through e5m2"
    group.wrong("e5m2", how, lambda a, b: terms_of(a.float().to(torch.float8_e5m2), b))
    if data == "normal":
        group.wrong("k_tail", "k is cut to whole tiles", terms_of, stop=k - k % TILE_K)
    return group


RECIPES = [
    *recipes(product, "fp32 bf16", data="normal", longest=16),
    *recipes(product, "fp32 fp16", data="normal", longest=256),
    *recipes(product, "fp32 fp16 bf16", data="normal", longest=4096),
    *recipes(product, "fp32 fp16 bf16", data="normal", longest=32768),
    *recipes(product, "fp32 fp16", data="positive", longest=512),
    *recipes(product, "bf16", data="positive", longest=2048),
    *recipes(product, "fp32 fp16", data="positive", longest=32768),
    *recipes(product, "fp32 fp16 bf16", data="constant", longest=4096),
    *recipes(batched_product, "fp32 bf16"),
    *recipes(scaled_product, "fp8", data="normal", longest=512),
    *recipes(scaled_product, "fp8", data="normal", longest=8192),
    *recipes(scaled_product, "fp8", data="positive", longest=2048),
]
