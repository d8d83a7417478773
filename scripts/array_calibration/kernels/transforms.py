"""Fourier transforms, with each complex value stored as a pair of reals."""

import math

import torch
from torch import Tensor

from .group import Draw, Group, recipes


def library(x: Tensor) -> Tensor:
    return torch.view_as_real(torch.fft.fft(torch.view_as_complex(x)))


def twiddles(turns: Tensor, pi: float = math.pi, kept: torch.dtype = torch.float32) -> Tensor:
    pairs = torch.view_as_real(torch.exp(-2j * pi * turns))
    return torch.view_as_complex(pairs.to(kept).float())


def radix_two(x: Tensor, pi: float = math.pi, kept: torch.dtype = torch.float32) -> Tensor:
    z = torch.view_as_complex(x)[:, None, :]
    while z.shape[2] > 1:
        even, odd = z.chunk(2, 2)
        turns = torch.arange(z.shape[1], dtype=torch.float64, device=x.device) / (2 * z.shape[1])
        odd = odd * twiddles(turns, pi, kept)[:, None]
        z = torch.cat([even + odd, even - odd], 1)
    return torch.view_as_real(z[:, :, 0])


def direct(x: Tensor, terms: int | None = None) -> Tensor:
    n = x.shape[1]
    at = torch.arange(n, dtype=torch.float64, device=x.device)
    matrix = twiddles(at[:, None] * at % n / n)
    return torch.view_as_real(torch.view_as_complex(x)[:, :terms] @ matrix[:terms])


def fft(draw: Draw, data: str) -> Group:
    """A tone has one large value in each spectrum, whose rounding reaches all the others."""
    n = 2 ** draw.random.randint(7, 10)
    x = draw.normal(draw.size(3, 5), n, 2)
    if data == "tone":
        x = 0.01 * x + torch.cos(torch.arange(n, device="cuda") * 10 * math.pi / n)[:, None]
    group = Group(library, x)
    group.right("radix_two", "butterflies with a table of twiddles", radix_two)
    group.right("direct", "a product with the Fourier matrix", direct)
    group.wrong("short_constant", "pi is written 3.1415", radix_two, pi=3.1415)
    group.wrong("narrow_twiddles", "the twiddles are kept in fp16", radix_two, kept=torch.float16)
    group.wrong("last_term", "the loop ends at n - 1", direct, terms=-1)
    return group


RECIPES = [*recipes(fft, "fp32", data="noise"), *recipes(fft, "fp32", data="tone")]
