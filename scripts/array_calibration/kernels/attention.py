"""Attention with its masks and variants, masked scores, and rotary embeddings."""

import math

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from .group import Draw, Group, gradient_of, in_fp32, recipes

HEAD = 32
SCALE = HEAD**-0.5
WINDOW = 24


@triton.jit
def _flash(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    m: int,
    n: int,
    scale: float,
    padding: float,
    rescale: int,
    D: tl.constexpr,
) -> None:
    head = tl.program_id(1)
    rows = (tl.program_id(0) * 32 + tl.arange(0, 32))[:, None]
    dims = tl.arange(0, D)[None, :]
    queries = tl.load(q + (head * m + rows) * D + dims, rows < m, 0.0)
    peak = tl.full((32,), -1e30, tl.float32)
    weight = tl.zeros((32,), tl.float32)
    total = tl.zeros((32, D), tl.float32)
    for start in range(0, n, 32):
        at = start + tl.arange(0, 32)
        keys = tl.load(k + (head * n + at[:, None]) * D + dims, at[:, None] < n, 0.0)
        values = tl.load(v + (head * n + at[:, None]) * D + dims, at[:, None] < n, 0.0)
        inside = (rows < m) & (at[None, :] < n)
        added = tl.load(bias + (head * m + rows) * n + at[None, :], inside, 0.0).to(tl.float32)
        scores = tl.dot(queries, tl.trans(keys), input_precision="ieee") * scale + added
        scores = tl.where(at[None, :] < n, scores, padding)
        higher = tl.maximum(peak, tl.max(scores, 1))
        p = tl.exp(scores - higher[:, None])
        shrink = tl.exp(peak - higher)
        weight = weight * shrink + tl.sum(p, 1)
        total *= tl.where(rescale > 0, shrink, 1.0)[:, None]
        total += tl.dot(p.to(v.dtype.element_ty), values, input_precision="ieee")
        peak = higher
    tl.store(out + (head * m + rows) * D + dims, total / weight[:, None], rows < m)


def flash(
    q: Tensor, k: Tensor, v: Tensor, bias: Tensor, padding: float = -math.inf, rescale: int = 1
) -> Tensor:
    heads, m, n = bias.shape[-3:]
    out = torch.empty(q.shape, device=q.device)
    _flash[(triton.cdiv(m, 32), heads)](q, k, v, bias, out, m, n, SCALE, padding, rescale, HEAD)
    return out


def eager(q: Tensor, k: Tensor, v: Tensor, bias: Tensor, scale: float = SCALE) -> Tensor:
    return torch.softmax(q @ k.mT * scale + bias, -1) @ v


def scaled_queries(q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
    return torch.softmax((q * SCALE) @ k.mT + bias, -1, dtype=torch.float32).to(v.dtype) @ v


def split_keys(q: Tensor, k: Tensor, v: Tensor, bias: Tensor, weighted: bool = True) -> Tensor:
    """Flash decoding: each part of the keys is normalised alone, and the parts are joined."""
    scores = (q @ k.mT * SCALE + bias).clamp(min=-1e30).chunk(3, -1)
    parts = [s.softmax(-1) @ values for s, values in zip(scores, v.chunk(3, -2), strict=True)]
    logs = [s.logsumexp(-1, True) if weighted else s.amax(-1, True) for s in scores]
    return (torch.stack(logs).softmax(0) * torch.stack(parts)).sum(0)


def bias_of(variant: str, q: Tensor, n: int, error: int = 0) -> Tensor:
    """With `error` 1, the mask lets one more key through, or ALiBi's slopes start one head late."""
    heads, m = q.shape[-3:-1]
    keys = torch.arange(n, device=q.device).expand(1, heads, m, n)
    behind = torch.arange(n - m, n, device=q.device)[:, None] - keys
    hidden = {
        "causal": behind < -error,
        "window": (behind < 0) | (behind >= WINDOW + error),
        "padded": keys >= n - 9 + error,
    }.get(variant, keys < 0)
    bias = torch.zeros(keys.shape, device=q.device)
    if variant == "alibi":
        slopes = 2.0 ** -(torch.arange(heads, device=q.device) + 4 + error)
        bias -= slopes[:, None, None] * behind.abs()
    large = max(-1e9, torch.finfo(q.dtype).min)
    return bias.masked_fill(hidden, large if variant == "padded" else -math.inf).to(q.dtype)


def attention(draw: Draw, variant: str) -> Group:
    n = draw.size(1500, 3000) if variant == "decode" else draw.size(70, 200)
    q = draw.normal(1, 2, 1 if variant == "decode" else n, HEAD)
    k, v = draw.normal(1, 2, n, HEAD), draw.normal(1, 2, n, HEAD)
    group = Group(F.scaled_dot_product_attention, q, k, v, bias_of(variant, q, n))
    group.right("flash", "Triton, with an online softmax", flash)
    group.right("eager", "each step rounded to the inputs' type", eager)
    group.right("scaled_queries", "Q scaled first, and the softmax in fp32", scaled_queries)
    group.right("split_keys", "three parts of the keys, joined in fp32", in_fp32(split_keys))
    if variant in ("plain", "decode"):
        group.wrong("not_rescaled", "the sum is not rescaled at a new maximum", flash, rescale=0)
        how = "parts are weighed by their maxima, not their sums"
        group.wrong("split_by_maximum", how, in_fp32(split_keys), weighted=False)
    else:
        late = bias_of(variant, q, n, error=1)
        how = "the bias or mask is off by one"
        group.wrong("off_by_one", how, lambda q, k, v, _: flash(q, k, v, late))
    if variant in ("plain", "alibi") and n % 32 < 28:
        group.wrong("padded_keys", "keys past the end score 0", flash, padding=0.0)
    how = "the scale is 1 / sqrt(d + 1)"
    group.wrong("scale", how, in_fp32(eager), scale=(HEAD + 1) ** -0.5)
    if draw.fp32:
        how = "K and V are cached in fp16"
        group.wrong("half_cache", how, lambda q, k, v, b: eager(q, *rounded_to_half(k, v), b))
    return group


def rounded_to_half(k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    return k.half().float(), v.half().float()


def attention_backward(draw: Draw) -> Group:
    def by_formula(
        up: Tensor, q: Tensor, k: Tensor, v: Tensor, keys: int | None = None, centre: float = 1
    ) -> Tensor:
        p = torch.softmax(q @ k.mT * SCALE, -1)
        delta = (up * (p @ v)).sum(-1, True)
        return (p * (up @ v.mT - centre * delta))[..., :keys] @ k[..., :keys, :] * SCALE

    n = draw.size(70, 150)
    inputs = [draw.normal(1, 2, n, HEAD) for _ in range(4)]
    group = Group(gradient_of(F.scaled_dot_product_attention), *inputs)
    group.right("fused", "dQ by its formula in fp32", in_fp32(by_formula))
    group.right("eager", "dQ by its formula, each step rounded", by_formula)
    group.wrong("no_delta", "the row sums of dO * O are left out", in_fp32(by_formula), centre=0)
    group.wrong("last_key", "the loop over keys ends early", in_fp32(by_formula), keys=n - 1)
    return group


def masked_scores(draw: Draw, fill: str) -> Group:
    """Half of the values are huge, and every bug is in the other half."""
    value = {"large": -1e9, "lowest": torch.finfo(draw.dtype).min, "infinite": -math.inf}[fill]

    def scores(q: Tensor, k: Tensor, scale: float = SCALE, dims: int = HEAD) -> Tensor:
        s = q[:, :dims] @ k[:, :dims].T * scale
        return s.masked_fill(torch.ones_like(s, dtype=torch.bool).triu(1), value)

    n = draw.size(50, 120)
    group = Group(scores, draw.normal(n, HEAD), draw.normal(n, HEAD))
    group.right("scaled_queries", "Q is scaled first", lambda q, k: scores(q * SCALE, k, 1))
    how = "the sum runs backwards in fp32"
    group.right("reversed", how, in_fp32(lambda q, k: scores(q.flip(1), k.flip(1))))
    group.wrong("scale", "the scale is 1 / sqrt(d - 1)", in_fp32(scores), scale=(HEAD - 1) ** -0.5)
    group.wrong("last_term", "the loop ends at d - 1", in_fp32(scores), dims=HEAD - 1)
    return group


def rope(draw: Draw) -> Group:
    n, half = draw.size(60, 200), HEAD // 2

    def angles(base: float = 1e4, first: int = 0, steps: int = half) -> Tensor:
        speeds = base ** -(torch.arange(half, dtype=torch.float64, device="cuda") / steps)
        return torch.arange(first, first + n, device="cuda")[:, None] * speeds

    def rotate(x: Tensor, by: Tensor) -> Tensor:
        cos, sin = by.cos().to(x.dtype), by.sin().to(x.dtype)
        low, high = x.chunk(2, -1)
        return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)

    def as_complex(x: Tensor) -> Tensor:
        turned = torch.complex(*x.chunk(2, -1)) * torch.exp(1j * angles()).to(torch.complex64)
        return torch.cat([turned.real, turned.imag], -1)

    group = Group(lambda x: rotate(x, angles()), draw.normal(2, n, HEAD))
    group.right("complex", "a complex product in fp32", in_fp32(as_complex))
    fused = in_fp32(rotate)
    group.wrong("from_one", "positions start at 1", fused, by=angles(first=1))
    group.wrong("exponent", "frequencies from linspace(0, 1)", fused, by=angles(steps=half - 1))
    group.wrong("narrow_angles", "angles are kept in bf16", fused, by=angles().bfloat16().float())
    return group


RECIPES = [
    *recipes(attention, "fp32 fp16", variant="plain"),
    *recipes(attention, "fp16 bf16", variant="causal"),
    *recipes(attention, "fp32 bf16", variant="padded"),
    *recipes(attention, "bf16", variant="window"),
    *recipes(attention, "fp16", variant="alibi"),
    *recipes(attention, "fp16 bf16", variant="decode"),
    *recipes(attention_backward, "fp32 bf16"),
    *recipes(masked_scores, "fp32 bf16", fill="large"),
    *recipes(masked_scores, "fp32", fill="lowest"),
    *recipes(masked_scores, "fp16", fill="infinite"),
    *recipes(rope, "fp32 fp16 bf16"),
]
