"""Row and column sums, variances, scans and scattered sums."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from .group import Draw, Group, in_fp32, recipes

BLOCK = 128


@triton.jit
def _column_sums(
    x: tl.tensor, out: tl.tensor, m: int, n: int, span: int, KEPT: tl.constexpr
) -> None:
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    first = tl.program_id(1) * span
    total = tl.zeros((64,), tl.float32)
    for row in range(first, tl.minimum(m, first + span)):
        total = (total + tl.load(x + row * n + at, at < n, 0.0)).to(KEPT).to(tl.float32)
    tl.atomic_add(out + at, total, at < n)


@triton.jit
def _welford(x: tl.tensor, out: tl.tensor, m: int, n: int) -> None:
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    mean = tl.zeros((64,), tl.float32)
    squares = tl.zeros((64,), tl.float32)
    for row in range(m):
        value = tl.load(x + row * n + at, at < n, 0.0).to(tl.float32)
        step = value - mean
        mean += step / (row + 1)
        squares += step * (value - mean)
    tl.store(out + at, squares / (m - 1), at < n)


@triton.jit
def _scan(x: tl.tensor, out: tl.tensor, n: int, STEP: tl.constexpr, KEPT: tl.constexpr) -> None:
    carry = tl.full((), 0.0, tl.float32)
    for start in range(0, n, STEP):
        at = start + tl.arange(0, STEP)
        block = tl.load(x + tl.program_id(0) * n + at, at < n, 0.0).to(tl.float32)
        tl.store(out + tl.program_id(0) * n + at, carry + tl.cumsum(block, 0), at < n)
        carry = (carry + tl.sum(block)).to(KEPT).to(tl.float32)


def down_columns(x: Tensor, span: int = 0, kept: tl.dtype = tl.float32) -> Tensor:
    m, n = x.shape
    out = torch.zeros(n, device=x.device)
    grid = (triton.cdiv(n, 64), triton.cdiv(m, span or m))
    _column_sums[grid](x.contiguous(), out, m, n, span or m, kept)
    return out


def welford(x: Tensor) -> Tensor:
    m, n = x.shape
    out = torch.empty(n, device=x.device)
    _welford[(triton.cdiv(n, 64),)](x, out, m, n)
    return out


def scan(x: Tensor, step: int = BLOCK, kept: tl.dtype = tl.float32) -> Tensor:
    out = torch.empty(x.shape, device=x.device)
    _scan[(len(x),)](x, out, x.shape[1], step, kept)
    return out


def sums(draw: Draw, of: str, data: str) -> Group:
    """Rows are long and few; columns are short and many."""
    long_rows = of == "rows"
    terms = BLOCK * (draw.size(30, 90) if long_rows else draw.size(3, 7)) + draw.size(60, 120)
    count = draw.size(25, 99) if long_rows else draw.size(500, 3000)
    x = draw.normal(terms, count) if data == "normal" else draw.uniform(terms, count)
    group = Group(lambda x: x.sum(0), x.T.contiguous().T if long_rows else x)
    group.right("in_order", "one fp32 sum after another", down_columns)
    group.right("atomics", "blocks joined by fp32 atomics", down_columns, span=BLOCK)
    group.right("product", "a product with ones", lambda x: torch.ones_like(x[:, 0]) @ x)
    how = "the terms are cut to whole blocks"
    group.wrong("tail", how, lambda x: down_columns(x[: terms - terms % BLOCK], BLOCK))
    narrow = tl.bfloat16 if draw.dtype == torch.bfloat16 else tl.float16
    group.wrong("narrow_sum", "the sum is kept in 16 bits", down_columns, kept=narrow)
    if data == "normal" or draw.fp32:
        how = "the sum starts at x[0], and the loop at 0"
        group.wrong("first_twice", how, lambda x: down_columns(x, BLOCK) + x[0])
    return group


def variance(draw: Draw, mean: int) -> Group:
    def two_pass(x: Tensor, correction: int = 1) -> Tensor:
        return (x - x.mean(0)).square().sum(0) / (len(x) - correction)

    def one_pass(x: Tensor) -> Tensor:
        return (x.square().sum(0) - x.sum(0).square() / len(x)) / (len(x) - 1)

    def merged_badly(x: Tensor) -> Tensor:
        return sum(part.var(0) * (len(part) - 1) for part in x.chunk(4)) / (len(x) - 1)

    group = Group(
        lambda x: x.var(0), draw.normal(draw.size(60, 140), draw.size(40, 900), mean=mean)
    )
    group.right("welford", "Welford's updates in fp32", welford)
    group.right("two_pass", "the mean first, each step rounded", two_pass)
    if mean == 0:
        group.right("one_pass", "sums of x and its square in fp32", in_fp32(one_pass))
    else:
        group.wrong("one_pass", "sums of x and its square, which cancel", in_fp32(one_pass))
    group.wrong("biased", "divides by n", in_fp32(two_pass), correction=0)
    group.wrong("merged_badly", "parts are joined without their means", in_fp32(merged_badly))
    return group


def cumsum(draw: Draw, data: str) -> Group:
    def doubling(x: Tensor, reach: int = 0) -> Tensor:
        for level in range(((reach or x.shape[1]) - 1).bit_length()):
            x = x + F.pad(x, (2**level, 0))[:, : x.shape[1]]
        return x

    def short_carry(x: Tensor) -> Tensor:
        ends = x * (torch.arange(x.shape[1], device=x.device) % BLOCK == BLOCK - 1)
        return scan(x) - (scan(ends) - ends)

    shape = draw.size(3, 7), 1024 + draw.size(20, 200)
    x = draw.normal(*shape) if data == "normal" else draw.uniform(*shape)
    group = Group(lambda x: x.cumsum(1), x)
    group.right("blocks", "Triton blocks with an fp32 carry", scan)
    group.right("short_blocks", "blocks of 2, which is nearly in order", scan, step=2)
    group.right("doubling", "Hillis and Steele's scan in fp32", in_fp32(doubling))
    group.wrong("last_level", "the scan stops one level early", in_fp32(doubling), reach=1024)
    group.wrong("short_carry", "the carry lacks each block's last value", short_carry)
    if draw.fp32:
        group.wrong("narrow_carry", "the carry is kept in fp16", scan, kept=tl.float16)
    return group


def scattered_sums(draw: Draw) -> Group:
    bins, n = draw.size(15, 45), draw.size(2000, 6000)

    def atomics(x: Tensor, index: Tensor) -> Tensor:
        return x.new_zeros(bins, x.shape[1]).index_add(0, index, x)

    def lost_updates(x: Tensor, index: Tensor) -> Tensor:
        overwritten = (index == index.roll(-1)) & (torch.arange(n, device=x.device) % 32 == 0)
        return atomics(x[~overwritten], index[~overwritten])

    group = Group(atomics, draw.normal(n, draw.size(9, 33)), draw.integers(n, below=bins))
    group.right("reversed", "atomics in another order", lambda x, i: atomics(x.flip(0), i.flip(0)))
    group.right("one_hot", "a one-hot product", lambda x, i: F.one_hot(i, bins).T.float() @ x)
    group.wrong("lost_updates", "a few neighbours overwrite each other's sums", lost_updates)
    group.wrong("last_row", "the last row is left out", lambda x, i: atomics(x[:-1], i[:-1]))
    return group


RECIPES = [
    *recipes(sums, "fp32 bf16", of="rows", data="normal"),
    *recipes(sums, "fp32 fp16", of="rows", data="positive"),
    *recipes(sums, "fp32 fp16", of="columns", data="normal"),
    *recipes(sums, "bf16", of="columns", data="positive"),
    *recipes(variance, "fp32 fp16 bf16", mean=0),
    *recipes(variance, "fp32", mean=100),
    *recipes(cumsum, "fp32 fp16", data="normal"),
    *recipes(cumsum, "fp32", data="positive"),
    *recipes(scattered_sums, "fp32"),
]
