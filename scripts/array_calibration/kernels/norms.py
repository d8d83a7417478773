"""RMS, group and batch normalisation, and the backward pass of layer normalisation."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from .group import Draw, Group, gradient_of, in_fp32, recipes, truncated_to

EPSILON = 1e-5


@triton.jit
def _rms_norm(
    x: tl.tensor, w: tl.tensor, y: tl.tensor, n: int, count: int, eps: float, BLOCK: tl.constexpr
) -> None:
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * n + at, at < n, 0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / count + eps)
    weights = tl.load(w + at, at < n, 0.0).to(tl.float32)
    tl.store(y + tl.program_id(0) * n + at, row * scale * weights, at < n)


def fused_rms_norm(x: Tensor, w: Tensor, count: int = 0, eps: float = EPSILON) -> Tensor:
    rows, n = x.shape
    y = torch.empty(x.shape, device=x.device)
    _rms_norm[(rows,)](x, w, y, n, count or n, eps, triton.next_power_of_2(n))
    return y


def rms_norm(draw: Draw, data: str) -> Group:
    def eager(x: Tensor, w: Tensor, terms: int | None = None) -> Tensor:
        return x * torch.rsqrt(x[:, :terms].square().sum(1, True) / x.shape[1] + EPSILON) * w

    def cast_before_weights(x: Tensor, w: Tensor) -> Tensor:
        return eager(x.float(), torch.ones_like(w)).to(x.dtype) * w

    def epsilon_outside(x: Tensor, w: Tensor) -> Tensor:
        return x / (x.square().mean(1, True).sqrt() + EPSILON) * w

    n = draw.size(300, 900)
    x = draw.normal(draw.size(7, 21), n, std=0.02 if data == "small" else 1)
    if data == "outliers":
        x[:, 5::200] *= 300
    group = Group(lambda x, w: F.rms_norm(x, (n,), w, EPSILON), x, draw.normal(n, mean=1, std=0.2))
    group.right("triton", "Triton, with the fast reciprocal root", fused_rms_norm)
    group.right("eager", "each step rounded", eager)
    group.right("early_cast", "rounded before the weights, as in Llama", cast_before_weights)
    group.wrong(
        "padded_count", "divides by the padded width", fused_rms_norm, count=n + 32 - n % 16
    )
    if data == "small":
        group.wrong("epsilon", "epsilon is 1e-6", fused_rms_norm, eps=1e-6)
        group.wrong("epsilon_outside", "epsilon is added to the root", in_fp32(epsilon_outside))
    if data == "normal":
        group.wrong("tail", "the sum ends at a whole tile", in_fp32(eager), terms=n - n % 64)
    if draw.dtype != torch.bfloat16:
        group.wrong("n_minus_1", "divides by n - 1", fused_rms_norm, count=n - 1)
    elif data != "small":
        how = "the result is cast by dropping bits"
        group.wrong("truncated", how, lambda x, w: truncated_to(fused_rms_norm(x, w), draw.dtype))
    return group


def standardised(
    x: Tensor, axes: tuple[int, ...], one_pass: bool = False, correction: int = 0
) -> Tensor:
    mean = x.mean(axes, True)
    if one_pass:
        variance = x.square().mean(axes, True) - mean.square()
    else:
        variance = x.var(axes, correction=correction, keepdim=True)
    return (x - mean) * torch.rsqrt(variance + EPSILON)


def group_norm(draw: Draw) -> Group:
    def by_formula(x: Tensor, w: Tensor, b: Tensor, groups: int = 4, **options: bool) -> Tensor:
        normalised = standardised(x.view(len(x), groups, -1), (2,), **options)
        return normalised.view_as(x) * w[:, None] + b[:, None]

    x = draw.normal(draw.size(5, 15), 16, draw.size(15, 31), mean=0.5)
    w, b = draw.normal(16, mean=1, std=0.2), draw.normal(16, std=0.2)
    group = Group(lambda x, w, b: F.group_norm(x, 4, w, b, EPSILON), x, w, b)
    group.right("two_pass", "the mean, then the variance, in fp32", in_fp32(by_formula))
    group.right("one_pass", "sums of x and its square in fp32", in_fp32(by_formula), one_pass=True)
    group.right("eager", "each step rounded", by_formula)
    group.wrong("n_minus_1", "the unbiased variance", in_fp32(by_formula), correction=True)
    group.wrong("groups", "two groups share their statistics", in_fp32(by_formula), groups=2)
    return group


def batch_norm(draw: Draw) -> Group:
    axes = (0, 2, 3)

    def folded(x: Tensor, rows: int | None = None) -> Tensor:
        variance, mean = torch.var_mean(x[:, :, :rows], axes, correction=0, keepdim=True)
        scale = torch.rsqrt(variance + EPSILON)
        return x * scale - mean * scale

    def mean_of_variances(x: Tensor) -> Tensor:
        variance = x.var((2, 3), correction=0, keepdim=True).mean(0, True)
        return (x - x.mean(axes, True)) * torch.rsqrt(variance + EPSILON)

    x = draw.normal(draw.size(5, 9), draw.size(9, 19), 7, draw.size(5, 9), mean=1, std=2)
    group = Group(lambda x: F.batch_norm(x, None, None, training=True, eps=EPSILON), x)
    group.right("folded", "one fp32 scale and shift for each channel", in_fp32(folded))
    group.right("one_pass", "sums in fp32", in_fp32(standardised), axes=axes, one_pass=True)
    group.right("eager", "each step rounded", standardised, axes=axes)
    group.wrong("last_row", "the statistics lack the last row", in_fp32(folded), rows=-1)
    how = "the images' variances are averaged, without the spread of their means"
    group.wrong("merged_badly", how, in_fp32(mean_of_variances))
    return group


def layer_norm_backward(draw: Draw) -> Group:
    def by_formula(up: Tensor, x: Tensor, w: Tensor, mean: float = 1, slope: float = 1) -> Tensor:
        unit, g = standardised(x, (1,)), up * w
        centred = g - mean * g.mean(1, True) - slope * unit * (g * unit).mean(1, True)
        return centred * torch.rsqrt(x.var(1, correction=0, keepdim=True) + EPSILON)

    shape = draw.size(9, 25), draw.size(200, 700)
    inputs = draw.normal(*shape), draw.normal(*shape), draw.normal(shape[1], mean=1, std=0.2)
    group = Group(gradient_of(lambda x, w: F.layer_norm(x, w.shape, w, eps=EPSILON)), *inputs)
    group.right("fused", "the formula in fp32", in_fp32(by_formula))
    group.right(
        "autograd", "autograd of the steps", gradient_of(lambda x, w: standardised(x, (1,)) * w)
    )
    group.wrong("no_mean", "the mean's gradient is left out", in_fp32(by_formula), mean=0)
    group.wrong("half_slope", "the square's factor of 2 is lost", in_fp32(by_formula), slope=0.5)
    return group


RECIPES = [
    *recipes(rms_norm, "fp32 fp16 bf16", data="normal"),
    *recipes(rms_norm, "fp32 bf16", data="small"),
    *recipes(rms_norm, "fp32 bf16", data="outliers"),
    *recipes(group_norm, "fp32 fp16 bf16"),
    *recipes(batch_norm, "fp32 fp16"),
    *recipes(layer_norm_backward, "fp32 bf16"),
]
