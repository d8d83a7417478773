"""Convolution, its weights' gradient, pooling and resizing."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .group import Draw, Group, gradient_of, in_fp32, recipes, without_low_bits
from .products import in_order, tiled


def convolve(x: Tensor, w: Tensor) -> Tensor:
    return F.conv2d(x, w, padding=1)


def by_taps(x: Tensor, w: Tensor, mode: str = "constant") -> Tensor:
    height, width = x.shape[-2:]
    padded = F.pad(x, (1, 1, 1, 1), mode)
    taps = [
        torch.einsum("nchw,oc->nohw", padded[..., i : i + height, j : j + width], w[..., i, j])
        for i in range(3)
        for j in range(3)
    ]
    return torch.stack(taps).sum(0)


def by_columns(x: Tensor, w: Tensor, direct: bool = False, terms: int | None = None) -> Tensor:
    columns = F.unfold(x, 3, padding=1)[0]
    y = (in_order if direct else tiled)(w.flatten(1)[:, :terms], columns[:terms])
    return y.view(1, -1, *x.shape[-2:])


def by_fft(x: Tensor, w: Tensor) -> Tensor:
    size = [side + 2 for side in x.shape[-2:]]
    spectrum = torch.fft.rfft2(x, size) * torch.fft.rfft2(w.flip(2, 3), size)
    return torch.fft.irfft2(spectrum.sum(1), size)[None, :, 1:-1, 1:-1]


def convolution(draw: Draw, output: str) -> Group:
    side = (55, 75) if output == "large" else (13, 25)
    channels = draw.size(13, 45)
    x = draw.normal(1, channels, draw.size(*side), draw.size(*side)).relu()
    group = Group(convolve, x, draw.normal(draw.size(7, 9), channels, 3, 3, std=0.1))
    group.right("im2col", "unfolded, then a Triton product", by_columns)
    group.right("direct", "one fp32 multiply-add after another", by_columns, direct=True)
    group.right("fft", "a product of fp32 spectra", in_fp32(by_fft))
    group.right("taps", "nine 1 x 1 convolutions, each rounded", by_taps)
    group.wrong("border", "the border is repeated, not zero", in_fp32(by_taps), mode="replicate")
    group.wrong("last_tap", "the last channel lacks its last tap", by_columns, terms=-1)
    if draw.fp32:
        how = "operands are cut to TF32"
        group.wrong("tf32", how, lambda *xs: convolve(*(without_low_bits(x, 13) for x in xs)))
    return group


def convolution_backward(draw: Draw) -> Group:
    def by_images(up: Tensor, x: Tensor, w: Tensor, pixels: int | None = None) -> Tensor:
        parts = up.flatten(2)[..., :pixels] @ F.unfold(x, 3, padding=1).mT[:, :pixels]
        return parts.sum(0).view_as(w)

    batch, side, inputs, outputs = 4, draw.size(15, 31), draw.size(3, 9), draw.size(5, 15)
    up, x = draw.normal(batch, outputs, side, side), draw.normal(batch, inputs, side, side)
    group = Group(gradient_of(convolve, 1), up, x, draw.normal(outputs, inputs, 3, 3))
    group.right("fused", "a product for each image, summed in fp32", in_fp32(by_images))
    group.right("eager", "a product for each image, each rounded", by_images)
    group.wrong("last_pixel", "the last pixel is left out", in_fp32(by_images), pixels=-1)
    return group


def average_pool(draw: Draw) -> Group:
    def separable(x: Tensor) -> Tensor:
        return F.avg_pool2d(F.avg_pool2d(x, (3, 1), (2, 1), (1, 0)), (1, 3), (1, 2), (0, 1))

    def weighted(x: Tensor, ninth: float = 1 / 9) -> Tensor:
        sums = (F.unfold(x.transpose(0, 1), 3, padding=1, stride=2) * ninth).sum(1)
        return sums.view(1, x.shape[1], (x.shape[2] + 1) // 2, -1)

    x = draw.uniform(1, draw.size(3, 9), draw.size(31, 71), draw.size(31, 71))
    group = Group(lambda x: F.avg_pool2d(x, 3, 2, 1), x)
    group.right("separable", "down, then across", separable)
    group.right("weighted", "each value times 1/9, in fp32", in_fp32(weighted))
    group.wrong("short_constant", "1/9 is written 0.11", in_fp32(weighted), ninth=0.11)
    how = "the padding is not counted"
    group.wrong("border", how, lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False))
    return group


def max_pool(draw: Draw) -> Group:
    x = draw.normal(2, draw.size(3, 5), draw.size(21, 51), draw.size(21, 51))
    group = Group(lambda x: F.max_pool2d(x, 3, 2), x)
    group.right("windows", "unfolded", lambda x: x.unfold(2, 3, 2).unfold(3, 3, 2).amax((4, 5)))
    group.wrong("from_zero", "the maximum starts at 0", lambda x: F.max_pool2d(x, 3, 2).relu())
    return group


def resize(draw: Draw) -> Group:
    def bilinear(x: Tensor, across: int = 2, down: int = 2, corners: bool = False) -> Tensor:
        return F.interpolate(x, None, (down, across), "bilinear", corners)

    x = draw.uniform(1, 3, draw.size(15, 35), draw.size(15, 35))
    group = Group(bilinear, x)
    group.right("separable", "across, then down", lambda x: bilinear(bilinear(x, 2, 1), 1, 2))
    group.wrong("corners", "the corners are aligned", bilinear, corners=True)
    return group


RECIPES = [
    *recipes(convolution, "fp32 fp16 bf16", output="small"),
    *recipes(convolution, "bf16", output="large"),
    *recipes(convolution_backward, "fp32 fp16"),
    *recipes(average_pool, "fp32 bf16"),
    *recipes(max_pool, "fp16"),
    *recipes(resize, "fp32 fp16"),
]
