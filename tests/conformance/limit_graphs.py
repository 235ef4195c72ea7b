"""Small seeded graphs whose sizes lie at and beyond the limits of Vela and of TOSA's level."""

import math
import random

import torch
from torch import nn
from torch.nn import functional as F

LONG = [65535, 65536, 65537, 70001]
MOST_ELEMENTS = 500_000
MOST_PRODUCTS = 60_000_000


class Graph(nn.Module):
    """`layer` is a module or a function. `tail` is a second op, which Vela may fuse with it."""

    def __init__(self, layer, tail):
        super().__init__()
        self.layer, self.tail = layer, tail

    def forward(self, *inputs):
        return self.tail(self.layer(*inputs))


def shape_of(rng, rank):
    """Small, or with one long axis, or with two or three whose product is long."""
    shape = [rng.choice([1, 1, 2, 3, 4, 5]) for _ in range(rank)]
    large = rng.choice([[7, 9], [rng.choice(LONG)], [256, rng.choice([256, 257, 300])], [2, 40000], [41, 43, 45]])
    for axis, size in zip(rng.sample(range(rank), rank), large, strict=False):
        shape[axis] = size
    return shape


def image_for(rng, channels, extents):
    sides = [extent + rng.choice([0, 1, 2, 5, 12]) for extent in extents]
    if rng.random() < 0.15:
        sides[rng.randrange(len(sides))] += rng.choice([300, *LONG])
    return [rng.choice([1, 1, 2]), channels, *sides]


def convolution(rng, rank=2, kernels=(1, 1, 2, 3, 3, 5, 9, 64, 65), strides=(1, 1, 2, 3, 4, 5, 8)):
    kernel = [rng.choice(kernels) for _ in range(rank)]
    stride, dilation = [rng.choice(strides) for _ in kernel], [rng.choice([1, 1, 1, 2, 3]) for _ in kernel]
    padding = [rng.choice([0, 0, 1, side // 2]) for side in kernel]
    inputs, outputs, groups = rng.choice([(1, 4, 1), (3, 5, 1), (4, 4, 4), (3, 6, 3), (4, 6, 2), (17, 2, 1)])
    layer = [nn.Conv1d, nn.Conv2d, nn.Conv3d][rank - 1](inputs, outputs, kernel, stride, padding, dilation, groups)
    extents = [(k - 1) * d + 1 + s * rng.randrange(3) for k, d, s in zip(kernel, dilation, stride, strict=True)]
    return layer, [image_for(rng, inputs, extents)]


def padded_convolution(rng):
    layer, shapes = convolution(rng, kernels=(3, 5, 9), strides=(2, 4, 5))
    padder = nn.ZeroPad2d([rng.randrange(3) for _ in range(4)])
    layer.padding, layer.dilation = (0, 0), (1, 1)
    return nn.Sequential(padder, layer), shapes


def line_convolution(rng):
    return convolution(rng, 1, (3, 64, 65, 128, 400, 4096, 4097, 8192, 8193), (1, 2, 3, 4, 16, 160))


def volume_convolution(rng):
    return convolution(rng, 3, (1, 1, 2, 3), (1, 1, 2, 4))


def deep_convolution(rng):
    channels, kernel = rng.choice([(LONG[rng.randrange(4)], 1), (7000, 3), (20000, 3)])
    inputs, outputs, groups = rng.choice([(channels, 2, 1), (2, channels, 1), (channels, channels, channels)])
    layer = nn.Conv2d(inputs, outputs, kernel, groups=groups)
    return layer, [[1, inputs, kernel + rng.randrange(2), kernel]]


def transposed_convolution(rng):
    rank = rng.choice([1, 2, 2])
    kernel = [rng.choice([1, 2, 2, 3, 4, 8, 64, 65]) for _ in range(rank)]
    stride = rng.choice([[1] * rank, [2] * rank, [rng.choice([1, 2, 3, 4]) for _ in kernel]])
    padding, extra = [rng.randrange(min(side, 3)) for side in kernel], [rng.randrange(step) for step in stride]
    inputs, outputs, groups = rng.choice([(3, 5, 1), (8, 1, 1), (4, 4, 2)])
    layer = [nn.ConvTranspose1d, nn.ConvTranspose2d][rank - 1](inputs, outputs, kernel, stride, padding, extra, groups)
    return layer, [image_for(rng, inputs, [1] * rank)]


def linear(rng):
    sizes = [rng.choice([1, 2, 3]) for _ in range(3)]
    sizes[rng.randrange(3)] = rng.choice([40, *LONG, 140_000])
    rows, inputs, outputs = sizes
    return nn.Linear(inputs, outputs), [[rows, inputs]]


def pool(rng):
    rank = rng.choice([1, 2, 2])
    kernel = [rng.choice([1, 2, 3, 3, 4, 8, 9, 12, 256, 257]) for _ in range(rank)]
    stride = rng.choice([kernel, [rng.choice([1, 2, 3, 4, 7]) for _ in kernel]])
    padding, ceil = [rng.choice([0, 0, side // 2]) for side in kernel], rng.random() < 0.4
    if rng.random() < 0.6:
        layer = [nn.AvgPool1d, nn.AvgPool2d][rank - 1](kernel, stride, padding, ceil, rng.random() < 0.5)
    else:
        layer = [nn.MaxPool1d, nn.MaxPool2d][rank - 1](kernel, stride, padding, ceil_mode=ceil)
    extents = [side + step * rng.randrange(3) for side, step in zip(kernel, stride, strict=True)]
    return layer, [image_for(rng, rng.choice([1, 3]), extents)]


def adaptive_pool(rng):
    """Vela makes operations for each image, so a batch of thousands would take it an hour."""
    batch, *image = shape_of(rng, 4)
    return nn.AdaptiveAvgPool2d(rng.choice([1, 1, 2, (3, 1)])), [[min(batch, 300), *image]]


def reduction(rng):
    rank = rng.randint(1, 5)
    axes, keep = rng.sample(range(rank), min(rank, rng.choice([1, 1, 2]))), rng.random() < 0.5
    function = rng.choice([torch.sum, torch.mean, torch.amax, torch.amin])
    return lambda x: function(x, axes, keep), [shape_of(rng, rank)]


def normalization(rng):
    shape = shape_of(rng, rng.randint(2, 4))
    return rng.choice([nn.Softmax(rng.randrange(len(shape))), nn.LayerNorm(shape[-1])]), [shape]


def permutation(rng):
    rank = rng.randint(2, 6)
    order = rng.sample(range(rank), rank)
    return lambda x: x.permute(order).abs(), [shape_of(rng, rank)]


def pixel_shuffle(rng):
    factor, (height, width) = rng.choice([2, 3]), rng.choice([(6, 12), (90, 162), (180, 324), (258, 258)])
    layer, channels = rng.choice([(nn.PixelShuffle(factor), factor**2), (nn.PixelUnshuffle(factor), 1)])
    return nn.Sequential(nn.Conv2d(1, channels * rng.choice([1, 3]), 1), layer), [
        [rng.choice([1, 2]), 1, height, width]
    ]


def flip(rng):
    rank = rng.randint(1, 5)
    axes = rng.sample(range(rank), min(rank, rng.choice([1, 1, 2])))
    after_convolution = nn.Conv2d(3, 4, 1) if rank == 4 and rng.random() < 0.5 else None
    if after_convolution:
        return Graph(after_convolution, lambda y: y.flip(axes)), [image_for(rng, 3, [2, 3])]
    return lambda x: x.abs().flip(axes), [shape_of(rng, rank)]


def resize(rng):
    factor = rng.choice([2, 2, 4, 8, 3, 16, 0.5, 1.5, (2, 4), (1, 2)])
    mode = rng.choice(["nearest", "nearest", "bilinear"])
    corners = rng.random() < 0.5 if mode == "bilinear" else None
    sides = rng.choice([(1, 1), (1, 6), (4, 1), (4, 6), (20, 34), (2, 2100)])
    return nn.Upsample(None, factor, mode, corners), [[rng.choice([1, 1, 2]), rng.choice([1, 3]), *sides]]


def matrix_product(rng):
    sizes = [rng.choice([1, 2, 3, 8]) for _ in range(4)]
    sizes[rng.choice([1, 2, 3])] = rng.choice([17, 300, 300, *LONG])
    batch, rows, depth, columns = sizes
    return torch.matmul, [[batch, rows, depth], [batch, depth, columns]]


def arithmetic(rng):
    shape = shape_of(rng, rng.randint(1, 6))
    operands = [[1 if rng.random() < 0.25 else size for size in shape] for _ in range(2)]
    choose = lambda x, y: torch.where(x > y, x, y * 2)  # noqa: E731
    return rng.choice([torch.add, torch.sub, torch.mul, torch.maximum, choose]), operands


def function(rng):
    layer = rng.choice([nn.Sigmoid(), nn.GELU(), nn.Hardswish(), nn.ReLU6(), nn.LeakyReLU(), torch.neg])
    return layer, [shape_of(rng, rng.randint(1, 6))]


def movement(rng):
    shape = shape_of(rng, rng.randint(1, 6))
    axis = rng.randrange(len(shape))
    padding = [0, 0] * (len(shape) - axis - 1) + [rng.randrange(3), 1]
    repeats = [2 if index == axis else 1 for index in range(len(shape))]
    cut = (slice(None),) * axis + (slice(shape[axis] // 3, None, rng.choice([1, 1, 2, 3])),)
    picks = torch.tensor([shape[axis] - 1, 0])
    move = rng.choice(
        [
            lambda x: torch.cat([x, x.neg()], axis),
            lambda x: F.pad(x, padding),
            lambda x: x.repeat(repeats),
            lambda x: x[cut],
            lambda x: x.select(axis, -1),
            lambda x: x.index_select(axis, picks),
        ]
    )
    return lambda x: move(x.abs()), [shape]


def border_padding(rng):
    padding, mode = [rng.randrange(3) for _ in range(4)], rng.choice(["reflect", "replicate", "circular"])
    return lambda x: F.pad(x.abs(), padding, mode), [image_for(rng, 2, [3, 3])]


FAMILIES = [
    *(convolution, line_convolution, volume_convolution, deep_convolution, transposed_convolution, linear, pool),
    *(adaptive_pool, reduction, normalization, permutation, pixel_shuffle, flip, resize, matrix_product),
    *(arithmetic, function, movement, border_padding, padded_convolution, pool, reduction, permutation, movement),
]
TAILS = [*[lambda y: y] * 4, torch.relu, torch.sigmoid, lambda y: y + y * 0.5, lambda y: y.flatten()]


def is_small(graph, shapes):
    """Whether PyTorch takes it, at a size that Vela compiles in a moment."""
    if max(map(math.prod, shapes)) > MOST_ELEMENTS:
        return False
    try:
        result = graph(*map(torch.zeros, shapes))
    except (RuntimeError, ValueError):
        return False
    products = result.numel() * max((weight[0].numel() for weight in graph.parameters()), default=1)
    return 0 < result.numel() <= 4 * MOST_ELEMENTS and products <= MOST_PRODUCTS


def limit_graph(seed):
    """A module, and the shapes of its inputs."""
    rng = random.Random(seed)
    torch.manual_seed(seed)
    while True:
        layer, shapes = FAMILIES[seed % len(FAMILIES)](rng)
        graph = Graph(layer, rng.choice(TAILS)).eval()
        if is_small(graph, shapes):
            return graph, shapes
