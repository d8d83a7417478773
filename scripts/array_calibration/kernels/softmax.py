"""Log-softmax, cross entropy, masked softmax and their gradients."""

import math

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from .group import Draw, Group, gradient_of, in_fp32, recipes


@triton.jit
def _log_sum_exp(x: tl.tensor, out: tl.tensor, n: int, padding: float, rescale: int) -> None:
    peak = tl.full((), -1e30, tl.float32)
    total = tl.full((), 0.0, tl.float32)
    for start in range(0, n, 128):
        at = start + tl.arange(0, 128)
        block = tl.load(x + tl.program_id(0) * n + at, at < n, 0.0).to(tl.float32)
        block = tl.where(at < n, block, padding)
        higher = tl.maximum(peak, tl.max(block))
        total *= tl.where(rescale > 0, tl.exp(peak - higher), 1.0)
        total += tl.sum(tl.exp(block - higher))
        peak = higher
    tl.store(out + tl.program_id(0), peak + tl.log(total))


def log_sum_exp(x: Tensor, padding: float = -math.inf, rescale: int = 1) -> Tensor:
    out = torch.empty(len(x), 1, device=x.device)
    _log_sum_exp[(len(x),)](x.contiguous(), out, x.shape[1], padding, rescale)
    return out


def online(x: Tensor, padding: float = -math.inf, rescale: int = 1) -> Tensor:
    return x - log_sum_exp(x, padding, rescale)


def log_softmax(draw: Draw) -> Group:
    x = draw.normal(draw.size(15, 35), 128 * draw.size(1, 3) + draw.size(20, 60), std=1.5)
    group = Group(lambda x: F.log_softmax(x, 1), x)
    group.right("online", "Triton, in one pass", online)
    group.right("eager", "x - logsumexp(x), each rounded", lambda x: x - x.logsumexp(1, True))
    group.right("log_of_softmax", "two steps in fp32", in_fp32(lambda x: x.softmax(1).log()))
    group.wrong("zero_padding", "values past the end count as 0", online, padding=0.0)
    group.wrong("not_rescaled", "the sum is not rescaled at a new maximum", online, rescale=0)
    how = "1e-4 is added before the logarithm"
    group.wrong("epsilon", how, in_fp32(lambda x: (x.softmax(1) + 1e-4).log()))
    return group


def cross_entropy(draw: Draw) -> Group:
    def fused(x: Tensor, labels: Tensor, classes: int | None = None, rescale: int = 1) -> Tensor:
        return (log_sum_exp(x[:, :classes], rescale=rescale) - x.gather(1, labels[:, None]))[:, 0]

    def eager(x: Tensor, labels: Tensor) -> Tensor:
        return x.logsumexp(1) - x.gather(1, labels[:, None])[:, 0]

    def loss(x: Tensor, labels: Tensor, smoothing: float = 0) -> Tensor:
        return F.cross_entropy(x, labels, reduction="none", label_smoothing=smoothing)

    rows, n = draw.size(31, 300), 1024 * draw.size(3, 7) + draw.size(400, 900)
    group = Group(loss, draw.normal(rows, n, std=2), draw.integers(rows, below=n))
    group.right("online", "Triton, in one pass", fused)
    group.right("eager", "logsumexp less the label's logit, each rounded", eager)
    group.wrong("tail", "the classes are cut to whole blocks", fused, classes=n - n % 1024)
    group.wrong("not_rescaled", "the sum is not rescaled at a new maximum", fused, rescale=0)
    group.wrong("smoothing", "label smoothing is left on", in_fp32(loss), smoothing=0.05)
    return group


def masked_softmax(draw: Draw) -> Group:
    n = draw.size(50, 130)
    hidden = torch.ones(n, n, dtype=torch.bool, device="cuda").triu(1)

    def eager(x: Tensor, fill: float = -math.inf, log2_e: float = math.log2(math.e)) -> Tensor:
        x = x.masked_fill(hidden, fill)
        powers = torch.exp2((x - x.amax(1, True)) * log2_e)
        return powers * (1 / powers.sum(1, True))

    def stepwise(x: Tensor) -> Tensor:
        powers = x.exp().masked_fill(hidden, 0)
        return powers / powers.sum(1, True)

    group = Group(lambda x: x.masked_fill(hidden, -math.inf).softmax(1), draw.normal(n, n, std=2))
    group.right("base_two", "exp2 in fp32, and a mask of -1e9", in_fp32(eager), fill=-1e9)
    group.right(
        "online",
        "Triton's log-softmax, then exp",
        lambda x: online(x.masked_fill(hidden, -math.inf)).exp(),
    )
    group.right("eager", "each step rounded", stepwise)
    group.wrong("weak_mask", "the mask is -10", in_fp32(eager), fill=-10)
    group.wrong("short_constant", "log2(e) is written 1.44", in_fp32(eager), log2_e=1.44)
    return group


def softmax_backward(draw: Draw) -> Group:
    def by_formula(up: Tensor, x: Tensor, terms: int | None = None) -> Tensor:
        p = x.softmax(1)
        return p * (up - (p * up)[:, :terms].sum(1, True))

    def diagonal(up: Tensor, x: Tensor) -> Tensor:
        return x.softmax(1) * (1 - x.softmax(1)) * up

    rows, n = draw.size(15, 31), 64 * draw.size(3, 5) + draw.size(15, 45)
    group = Group(gradient_of(lambda x: x.softmax(1)), draw.normal(rows, n), draw.normal(rows, n))
    group.right("fused", "the formula in fp32", in_fp32(by_formula))
    group.right("eager", "the formula, each step rounded", by_formula)
    group.wrong("tail", "the sum ends at a whole tile", in_fp32(by_formula), terms=n - n % 64)
    group.wrong("diagonal", "only the Jacobian's diagonal is used", in_fp32(diagonal))
    return group


def cross_entropy_backward(draw: Draw) -> Group:
    """Each row has one large value among many small ones."""
    rows, n = draw.size(15, 35), draw.size(300, 600)

    def fused(up: Tensor, x: Tensor, labels: Tensor, count: int = rows, floor: float = 0) -> Tensor:
        p = online(x).exp()
        return (p * (p > floor) - F.one_hot(labels, n)) * up.float() / count

    inputs = draw.uniform(1, low=50, high=99)[0], draw.normal(rows, n), draw.integers(rows, below=n)
    group = Group(gradient_of(F.cross_entropy), *inputs)
    group.right("fused", "softmax less the one-hot label, in fp32", fused)
    group.wrong("count", "the mean is over one row too many", fused, count=rows + 1)
    group.wrong("small_lost", "probabilities under 2^-12 are skipped", fused, floor=2**-12)
    return group


RECIPES = [
    *recipes(log_softmax, "fp32 fp16 bf16"),
    *recipes(cross_entropy, "fp32 fp16 bf16"),
    *recipes(masked_softmax, "fp32 fp16"),
    *recipes(softmax_backward, "fp32 bf16"),
    *recipes(cross_entropy_backward, "fp32 bf16"),
]
