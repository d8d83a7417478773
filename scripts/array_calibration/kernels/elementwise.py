"""Activations with fast intrinsics, their gradients, and a step of Adam."""

import math

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from .group import Draw, Group, gradient_of, in_fp32, recipes, truncated_to


@triton.jit
def _activation(x: tl.tensor, y: tl.tensor, n: int, constant: float, FORM: tl.constexpr) -> None:
    """Triton's exp, exp2 and division are the GPU's approximate instructions."""
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    v = tl.load(x + at, at < n, 0.0).to(tl.float32)
    if FORM == "erf":
        out = 0.5 * v * (1 + tl.erf(v * constant))
    elif FORM == "cubic":
        out = v / (1 + tl.exp(-1.5957691216057308 * (v + constant * v * v * v)))
    elif FORM == "sigmoid":
        out = v / (1 + tl.exp(-constant * v))
    else:
        out = tl.exp2(v * constant)
    tl.store(y + at, out, at < n)


def activation(x: Tensor, form: str, constant: float) -> Tensor:
    y = torch.empty(x.shape, device=x.device)
    _activation[(triton.cdiv(x.numel(), 256),)](x, y, x.numel(), constant, form)
    return y


def gelu(draw: Draw) -> Group:
    group = Group(F.gelu, draw.normal(draw.size(9, 31), draw.size(200, 500), std=1.5))
    group.right("triton", "Triton's erf", activation, form="erf", constant=0.5**0.5)
    group.right("erfc", "erfc in fp32", in_fp32(lambda x: 0.5 * x * torch.erfc(-x * 0.5**0.5)))
    group.right("eager", "each step rounded", lambda x: x * 0.5 * (1 + torch.erf(x / 2**0.5)))
    group.wrong("quick", "x sigmoid(1.702 x) stands in", activation, form="sigmoid", constant=1.702)
    group.wrong("short_constant", "1 / sqrt(2) is 0.7", activation, form="erf", constant=0.7)
    if draw.fp32:
        group.wrong("tanh", "the tanh form stands in", activation, form="cubic", constant=0.044715)
    return group


def tanh_gelu(draw: Draw) -> Group:
    def eager(x: Tensor) -> Tensor:
        return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))

    group = Group(lambda x: F.gelu(x, approximate="tanh"), draw.normal(draw.size(2000, 9000)))
    group.right("triton", "tanh from the fast exp", activation, form="cubic", constant=0.044715)
    group.right("eager", "each step rounded, as in GPT-2", eager)
    typo = 0.04715 if draw.fp32 else 0.44715
    group.wrong("typo", f"0.044715 is written {typo}", activation, form="cubic", constant=typo)
    return group


def silu(draw: Draw, output: str) -> Group:
    def by_table(x: Tensor) -> Tensor:
        return x * torch.sigmoid((x * 32).round() / 32)

    n = draw.size(40_000, 50_000) if output == "large" else draw.size(25, 99)
    group = Group(F.silu, draw.normal(n, std=2.5))
    group.right("triton", "the fast exp and division", activation, form="sigmoid", constant=1.0)
    group.right("eager", "x sigmoid(x), each rounded", lambda x: x * x.sigmoid())
    group.wrong("table", "the sigmoid is looked up, with no interpolation", in_fp32(by_table))
    how = "the exponent is clamped at 4"
    group.wrong("clamped", how, in_fp32(lambda x: x * x.clamp(-4, 4).sigmoid()))
    return group


def exp(draw: Draw) -> Group:
    group = Group(torch.exp, draw.uniform(draw.size(1000, 9000), low=-14, high=10))
    log2_e = math.log2(math.e)
    group.right("fast", "the fast exp2", activation, form="exp2", constant=log2_e)
    group.right("squared", "exp(x / 2) squared, in fp32", in_fp32(lambda x: (x / 2).exp().square()))
    short = 1.4427 if draw.fp32 else 1.44
    group.wrong("short_constant", f"log2(e) is {short}", activation, form="exp2", constant=short)
    if not draw.fp32:
        how = "the result is cast by dropping bits"
        group.wrong("truncated", how, lambda x: truncated_to(x.float().exp(), draw.dtype))
    return group


def swiglu_backward(draw: Draw) -> Group:
    def by_formula(up: Tensor, gate: Tensor, x: Tensor) -> Tensor:
        s = gate.sigmoid()
        return up * x * (s + gate * s * (1 - s))

    def from_output(up: Tensor, gate: Tensor, x: Tensor) -> Tensor:
        s = gate.sigmoid()
        return up * x * (s + F.silu(gate) * s * (1 - s))

    def stale_tail(up: Tensor, gate: Tensor, x: Tensor) -> Tensor:
        return by_formula(up, gate, torch.cat([x[:, :-1], x[:, -2:-1]], 1))

    shape = draw.size(9, 21), draw.size(200, 400)
    inputs = [draw.normal(*shape) for _ in range(3)]
    group = Group(gradient_of(lambda gate, x: F.silu(gate) * x), *inputs)
    group.right("fused", "the formula in fp32", in_fp32(by_formula))
    group.right("eager", "the formula, each step rounded", by_formula)
    group.wrong("in_place", "the gate was overwritten by its activation", in_fp32(from_output))
    group.wrong("clamped_index", "an index is clamped to n - 2", in_fp32(stale_tail))
    return group


def adam(draw: Draw) -> Group:
    """The update is a thousandth of the weight, so a bug in it is smaller still."""
    rate, beta1, beta2, decay, step = 1e-3, 0.9, 0.999, 0.01, draw.size(5, 25)

    def update(
        w: Tensor,
        g: Tensor,
        m: Tensor,
        v: Tensor,
        t: int = step,
        inside: float = 0,
        wd: float = decay,
    ) -> Tensor:
        mean = (beta1 * m + (1 - beta1) * g) / (1 - beta1**t)
        square = (beta2 * v + (1 - beta2) * g * g) / (1 - beta2**t)
        return w - rate * (mean / ((square + inside).sqrt() + 1e-8) + wd * w)

    def optimiser(w: Tensor, g: Tensor, m: Tensor, v: Tensor, fused: bool = False) -> Tensor:
        w, m, v = w.clone(), m.clone(), v.clone()
        w.grad = g
        adamw = torch.optim.AdamW([w], rate, (beta1, beta2), weight_decay=decay, fused=fused)
        done = torch.tensor(step - 1.0, device=w.device if fused else "cpu")
        adamw.state[w] = {"step": done, "exp_avg": m, "exp_avg_sq": v}
        adamw.step()
        return w

    n = draw.size(3000, 9000)
    state = draw.normal(n, std=1e-3), draw.normal(n, std=3e-4), draw.uniform(n, low=1e-9, high=2e-8)
    group = Group(optimiser, draw.normal(n, std=0.5 if draw.fp32 else 0.002), *state)
    group.right("fused", "PyTorch's fused AdamW", optimiser, fused=True)
    group.right("formula", "the paper's formula in fp32", in_fp32(update))
    group.wrong("step", "the bias is corrected for the previous step", in_fp32(update), t=step - 1)
    group.wrong("epsilon_inside", "epsilon is under the root", in_fp32(update), inside=1e-8)
    if draw.fp32:
        group.wrong("no_decay", "the weight decay is left out", update, wd=0)
    return group


RECIPES = [
    *recipes(gelu, "fp32 fp16 bf16"),
    *recipes(tanh_gelu, "fp32 bf16"),
    *recipes(silu, "fp32 fp16", output="small"),
    *recipes(silu, "bf16", output="large"),
    *recipes(exp, "fp32 fp16 bf16"),
    *recipes(swiglu_backward, "fp32 bf16"),
    *recipes(adam, "fp32 bf16"),
]
