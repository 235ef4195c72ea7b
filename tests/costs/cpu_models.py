"""The programs that the CPU's rates are fitted on: each kernel on several shapes. None is a network of the zoo."""

import random

import torch
from torch import nn
from torch.nn import functional as F

from tests.conformance.models import Function

FLOAT, QUANTIZED = ["cpu"], ["cpu", "--set", "quantize=true"]
IMAGES = [(1, 2, 5, 6), (1, 24, 6, 4), (1, 3, 20, 22), (2, 40, 2, 2)]
SHAPES = [(7,), (3, 500), (90, 6), (4, 30, 20), (60, 5, 2), *IMAGES[1:]]
ROWS = SHAPES[1:]
MAPS = [*IMAGES[:3], (1, 64, 12, 12), (1, 200, 4, 4), (1, 16, 30, 30)]


def on_each(shapes, *functions):
    """One input for each shape, and one output for each function of each."""
    return lambda: Function(lambda *xs: [function(x) for x in xs for function in functions]), shapes


def layers(cases):
    """Each case is a layer and the shape of its input."""
    modules = [layer for layer, _ in cases]

    def forward(*arguments):
        return [layer(x) for x, layer in zip(arguments, arguments[len(cases) :], strict=False)]

    return lambda: Function(forward, *modules), [shape for _, shape in cases]


def convolutions(seed, count, most_products, kind):
    pick, cases = random.Random(seed).choice, []
    while len(cases) < count:
        inputs, outputs = pick([1, 3, 8, 16, 20, 32, 64, 96, 160]), pick([4, 8, 16, 24, 32, 50, 64, 128])
        kernel = (1, 1) if kind == "pointwise" else pick([(3, 3), (3, 3), (5, 5), (2, 2), (1, 3), (7, 4)])
        height, width = pick([(1, 1), (2, 2), (4, 4), (7, 7), (12, 12), (20, 5), (24, 24), (1, 40), (40, 40)])
        stride, padding = pick([1, 1, 2]), tuple(size // 2 for size in kernel)
        groups = {"depthwise": inputs, "grouped": 4}.get(kind, 1)
        outputs = inputs * pick([1, 1, 1, 1, 2]) if kind == "depthwise" else outputs
        dilation = pick([1] * 5 + [2]) if kind in ("plain", "depthwise") and height > 12 else 1
        products = height * width * kernel[0] * kernel[1] * inputs * outputs // groups
        if inputs % groups or outputs % groups or products > most_products or inputs * height * width > 20_000:
            continue
        layer = nn.ConvTranspose2d if kind == "transposed" else nn.Conv2d
        padding = 0 if kind == "transposed" else padding
        cases.append(
            (
                layer(inputs, outputs, kernel, stride, padding, groups=groups, dilation=dilation),
                (1, inputs, height, width),
            )
        )
    return layers(cases)


def channel_numbers(x):
    return torch.linspace(0.5, 2, x.shape[1]).reshape(1, -1, 1, 1)


def normed(x):
    gains = torch.ones(x.shape[1])
    return F.batch_norm(x, gains, gains, gains, gains)


def halves(x):
    return torch.cat([x[..., :2], x[..., 1:]], -1)


BINARY = [torch.add, torch.sub, torch.mul, torch.div, torch.maximum, torch.minimum]
UNARY = [torch.relu, torch.sigmoid, torch.tanh, torch.exp, torch.erf, torch.abs, torch.neg, torch.sin, torch.cos]
UNARY += [F.gelu, F.relu6, F.leaky_relu, F.elu, torch.floor, torch.reciprocal, lambda x: x.clamp(-1, 2), lambda x: x**2]
POSITIVE = [lambda x, f=f: f(x.abs()) for f in (torch.log, torch.sqrt, torch.rsqrt, torch.log1p)]
LOGIC = [lambda x: torch.where(x > 0, x, -x), lambda x: x.masked_fill(x == 0, 1), lambda x: (x < x.flip(0)).float()]
LOGIC += [lambda x: torch.where((x > 0).any(-1, keepdim=True), x, x.sum()), lambda x: ~(x >= 1) & (x <= 2)]
REDUCTIONS = [
    lambda x, f=f, axis=axis: f(x, axis, keepdim=True)
    for f in (torch.mean, torch.sum, torch.amax, torch.amin, torch.argmax, torch.var)
    for axis in (0, -1)
]
MOVES = [lambda x: x.transpose(0, -1), lambda x: x.transpose(-1, -2), halves, lambda x: torch.cat([x, x, x], 0)]
MOVES += [lambda x: x[1:], lambda x: x[:, ::2], lambda x: x[0], lambda x: x[..., 1], lambda x: F.pad(x, (1, 2, 1, 1))]
MOVES += [lambda x: x.split([1, x.shape[-1] - 1], -1), lambda x: x[None].expand(2, *x.shape), lambda x: x.roll(1, -1)]
MOVES += [
    lambda x: x[:, torch.tensor([1, 0, 1])],
    lambda x: x.index_select(0, torch.tensor([0, 0])),
    lambda x: x.flip(-1),
]
POOLS = [
    lambda x, f=f, window=window: f(x, *window)
    for f in (F.max_pool2d, F.avg_pool2d)
    for window in [(2, 2), (3, 2, 1), (3, 1, 1)]
]
POOLS += [lambda x: F.avg_pool2d(x, x.shape[2:]), lambda x: x.mean((2, 3))]
AVERAGES = [lambda x: F.avg_pool2d(x, 2), lambda x: F.avg_pool2d(x, 3, 1, 1, False, False), POOLS[-1]]
OF_IMAGES = [lambda x: F.interpolate(x, scale_factor=2), lambda x: F.interpolate(x, scale_factor=3, mode="bilinear")]
OF_IMAGES += [
    normed,
    lambda x: F.group_norm(x, 1),
    lambda x: x.permute(0, 2, 3, 1),
    lambda x: F.pad(x, [1] * 4, "reflect"),
]
BY_CHANNEL = [lambda x, f=f: f(x, channel_numbers(x)) for f in BINARY]
NORMS = [lambda x: x.softmax(-1), lambda x: x.log_softmax(-1)]
NORMS += [lambda x: F.layer_norm(x, x.shape[-1:], torch.ones(x.shape[-1]), torch.ones(x.shape[-1]))]
PRODUCTS = [(1, 300, 40), (1, 16, 400), (20, 64, 32), (50, 8, 60), (6, 200, 4), (1, 8, 8), (2, 640, 100)]
LINEAR = layers([(nn.Linear(k, n, bias), (m, k)) for m, k, n in PRODUCTS for bias in (True, False)])
BATCHED = on_each([(2, 30, 8), (4, 6, 50), (1, 40, 40), (8, 3, 3)], lambda x: x @ x.transpose(1, 2))
EMBEDDING = on_each(
    [(3,), (40,), (200,)], *(lambda x, n=n: F.embedding((x > 0).long(), torch.ones(2, n)) for n in (8, 200))
)


def programs():
    """Each is a model's builder, its inputs' shapes, and its target with flags."""
    pairs = [lambda x, f=f: f(x, x.flip(0)) for f in BINARY]
    scalars = [lambda x, f=f: f(x, 1.5) for f in BINARY[:4]]
    by_row = [lambda x, f=f: f(x, x[..., :1]) for f in BINARY] + [lambda x, f=f: f(x, x[0]) for f in BINARY]
    floats = [on_each(SHAPES[:5], *UNARY, *POSITIVE), on_each(SHAPES, *pairs, *scalars), on_each(ROWS, *by_row)]
    floats += [on_each(ROWS, *group) for group in (LOGIC, REDUCTIONS, MOVES, NORMS)]
    floats += [on_each(IMAGES, *POOLS, *OF_IMAGES, *BY_CHANNEL), LINEAR, BATCHED, EMBEDDING]
    floats += [convolutions(0, 8, 100_000, kind) for kind in ("plain", "pointwise", "depthwise", "transposed")]
    yield from ((*each, FLOAT) for each in floats)
    yield from ((*each, QUANTIZED) for each in (LINEAR, convolutions(1, 8, 50_000, "plain")))
    kinds = "plain", "pointwise", "depthwise"
    codes = [convolutions(seed, 12, 3_000_000, kind) for kind in kinds for seed in (2, 3, 4)]
    codes += [convolutions(5, 6, 1_000_000, "grouped"), LINEAR, on_each(ROWS, NORMS[0], *MOVES[:8], torch.relu)]
    codes += [on_each(SHAPES, *pairs[:3], *pairs[4:]), on_each(MAPS, *BY_CHANNEL[:3], *AVERAGES, OF_IMAGES[4])]
    yield from ((*each, ["cortex-m55"]) for each in codes)
    for shape in (8,), (40, 100), (30_000,):
        yield (*on_each([shape], torch.tanh), ["ethos-u55-128"])
    channels_last = [lambda shape=shape: torch.randn(shape).to(memory_format=torch.channels_last) for shape in IMAGES]
    yield (*on_each(channels_last, torch.abs), FLOAT)
