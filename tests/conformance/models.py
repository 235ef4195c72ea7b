"""The models that the judges are asked about. Each entry builds a module and gives its input shapes."""

import torch
import torch.nn.functional as F
from torch import nn

IMAGE = (1, 3, 224, 224)
MAP = (1, 4, 9, 10)


class Function(nn.Module):
    """A function of the inputs and of some layers or parameters."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        self.names = [f"part{i}" for i in range(len(parts))]
        for name, part in zip(self.names, parts, strict=True):
            setattr(self, name, part if isinstance(part, nn.Module) else nn.Parameter(part))

    def forward(self, *inputs):
        return self.function(*inputs, *(getattr(self, name) for name in self.names))


def after_conv(function, *parts):
    return Function(lambda x, conv, *rest: function(conv(x), *rest), nn.Conv2d(4, 6, 3, padding=1), *parts)


def torchvision_model(name):
    import torchvision

    return getattr(torchvision.models, name)()


def pretrained_resnet18():
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True)


def executorch_example(name):
    from executorch.examples.models.mlperf_tiny import ds_cnn

    return {"ds_cnn": ds_cnn.DSCNNKWS}[name]()


def cifar_net():
    layers = []
    for inputs, outputs, pool in [(3, 32, 2), (32, 32, 2), (32, 64, 1)]:
        layers += [nn.ZeroPad2d(2), nn.Conv2d(inputs, outputs, 5), nn.MaxPool2d(pool, 2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(1024, 10), nn.Softmax(1))


NETWORKS = {
    "mobilenet_v2": (lambda: torchvision_model("mobilenet_v2"), [IMAGE]),
    "resnet18": (pretrained_resnet18, [IMAGE]),
    "ds_cnn": (lambda: executorch_example("ds_cnn"), [(1, 1, 49, 10)]),
    "cifar_net": (cifar_net, [(1, 3, 32, 32)]),
}
PRETRAINED = {"resnet18"}

ACTIVATIONS = {"relu": nn.ReLU, "relu6": nn.ReLU6, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
LAYERS = {
    "conv": (lambda: nn.Conv2d(4, 4, 3), [(1, 4, 8, 8)]),
    "linear": (lambda: nn.Linear(24, 16), [(3, 24)]),
    "addmm": (
        lambda: Function(lambda x, b, w: torch.addmm(b, x, w), torch.randn(16), torch.randn(24, 16) / 4),
        [(3, 24)],
    ),
    "mm": (lambda: Function(torch.mm, torch.randn(24, 16) / 4), [(3, 24)]),
}

OPERATORS = {
    f"{layer}_{activation}": (lambda make=make, kind=kind: nn.Sequential(make(), kind()), shapes)
    for layer, (make, shapes) in LAYERS.items()
    for activation, kind in ACTIVATIONS.items()
} | {
    "conv_strided_dilated": (lambda: nn.Conv2d(4, 5, (3, 2), (2, 1), (1, 2), (1, 3), bias=False), [(2, 4, 9, 10)]),
    "conv_same_even_kernel": (lambda: nn.Conv2d(4, 4, 4, padding="same"), [MAP]),
    "conv_depthwise": (lambda: nn.Conv2d(4, 4, 3, 2, 1, groups=4), [MAP]),
    "conv_permute": (lambda: after_conv(lambda y: y.permute(3, 2, 1, 0)), [MAP]),
    "conv_fc_fc_softmax": (
        lambda: nn.Sequential(nn.Conv2d(4, 5, 2, bias=False), nn.Linear(32, 16), nn.Linear(16, 8), nn.Softmax(1)),
        [(1, 4, 3, 33)],
    ),
    "flatten_linear": (lambda: after_conv(lambda y, fc: fc(y.flatten(1)), nn.Linear(540, 7)), [(2, 4, 9, 10)]),
    "max_pool_padded": (lambda: after_conv(nn.MaxPool2d(3, 2, 1)), [MAP]),
    "max_pool_ceil": (lambda: after_conv(nn.MaxPool2d(3, 2, ceil_mode=True)), [MAP]),
    "avg_pool_padded": (lambda: after_conv(nn.AvgPool2d(3, 2, 1)), [MAP]),
    "avg_pool_uncounted_padding": (lambda: after_conv(nn.AvgPool2d(3, 2, 1, count_include_pad=False)), [MAP]),
    "adaptive_pool": (lambda: after_conv(nn.AdaptiveAvgPool2d((3, 5))), [MAP]),
    "adaptive_pool_uneven": (lambda: after_conv(nn.AdaptiveAvgPool2d((4, 3))), [MAP]),
    "mean_over_image": (lambda: after_conv(lambda y: y.mean((2, 3))), [MAP]),
    "mean_over_channels": (lambda: after_conv(lambda y: y.mean(1, keepdim=True)), [MAP]),
    "mean_over_height": (lambda: after_conv(lambda y: y.mean(2)), [MAP]),
    "add_two_inputs": (lambda: Function(torch.add), [MAP, MAP]),
    "add_broadcast": (lambda: after_conv(torch.add, torch.randn(6, 1, 1)), [MAP]),
    "sub_row": (lambda: Function(lambda x, row, conv: conv(x) - row, nn.Conv2d(4, 6, 1)), [MAP, (10,)]),
    "mul_gate": (lambda: after_conv(lambda y: y * torch.sigmoid(y.mean((2, 3), keepdim=True))), [MAP]),
    "mul_scalar": (lambda: after_conv(lambda y: y * 2), [MAP]),
    "clamp_unit": (lambda: after_conv(lambda y: y.clamp(0, 1)), [MAP]),
    "clamp_signed_unit": (lambda: after_conv(F.hardtanh), [MAP]),
    "clamp_other": (lambda: after_conv(lambda y: y.clamp(-0.3, 0.8)), [MAP]),
    "add_relu": (lambda: Function(lambda x, y: (x + y).relu()), [MAP, MAP]),
    "softmax_channels": (lambda: after_conv(lambda y: y.softmax(1)), [MAP]),
    "softmax_rows": (lambda: Function(lambda x: x.softmax(-1)), [(40, 33)]),
    "cat_channels": (
        lambda: Function(lambda x, a, b: torch.cat([a(x), b(x)], 1), nn.Conv2d(4, 3, 1), nn.Conv2d(4, 5, 1)),
        [MAP],
    ),
    "slice_width": (lambda: after_conv(lambda y: y[:, 1:5, :, 2:-1]), [MAP]),
    "pad_value": (lambda: after_conv(lambda y: F.pad(y, (1, 2, 0, 1, 1, 0), value=0.5)), [MAP]),
    "two_outputs": (lambda: Function(lambda x, y, conv: (conv(y), x - y), nn.Conv2d(4, 4, 1)), [MAP, MAP]),
    "gelu_between": (lambda: after_conv(lambda y, conv: conv(F.gelu(y)), nn.Conv2d(6, 4, 1)), [MAP]),
    "sort_in_diamond": (lambda: after_conv(lambda y, conv: conv(y) + y.sort(-1).values, nn.Conv2d(6, 6, 1)), [MAP]),
    "lone_view": (lambda: Function(lambda x: x.reshape(4, 90)), [MAP]),
}

GRUS = {
    f"gru_{layers}{'_bias' * bias}{'_both' * both}": (
        lambda layers=layers, bias=bias, both=both: nn.GRU(
            5, 4, layers, bias, batch_first=layers == 3, bidirectional=both
        ),
        [(3, 3, 5), (layers * (2 if both else 1), 3, 4)],
    )
    for layers in (2, 3, 8)
    for bias in (True, False)
    for both in (True, False)
}


def encoder():
    layers = [nn.TransformerEncoderLayer(64, 4, 128, activation="gelu", batch_first=True) for _ in range(2)]
    return nn.Sequential(*layers)


ARM_NETWORKS = {name: NETWORKS[name] for name in ("mobilenet_v2", "resnet18")} | {
    "mobilenet_v3_small": (lambda: torchvision_model("mobilenet_v3_small"), [IMAGE]),
    "encoder": (encoder, [(1, 16, 64)]),
}

FUNCTIONS = {
    "hardswish": F.hardswish,
    "hardsigmoid": F.hardsigmoid,
    "silu": F.silu,
    "gelu_tanh": lambda y: F.gelu(y, approximate="tanh"),
    "leaky_relu": lambda y: F.leaky_relu(y, 0.2),
    "erf_neg_abs": lambda y: (-y).erf() + y.abs(),
    "exp_log": lambda y: (y.exp() + 1).log(),
    "roots": lambda y: (y * y + 1).sqrt() + (y * y + 2).rsqrt(),
    "divide": lambda y: y / (y * y + 1) + y / 3,
    "add_alpha": lambda y: torch.add(y, y.tanh(), alpha=0.5),
    "sum_channels": lambda y: y.sum(1),
    "amax_width": lambda y: y.amax(3, keepdim=True),
    "flip_height": lambda y: y.flip(2),
    "slice_strided": lambda y: y[:, :, 1::2, ::3],
    "select_split": lambda y: y.split([2, 4], 1)[1][0, 1],
    "pad_negative": lambda y: F.pad(y, (-1, 2, 1, -2)),
    "expand_row": lambda y: y[:, :, :1].expand(2, -1, 3, -1),
    "both_broadcast": lambda y: y[:, :, :1] + y[:, :, :, :1],
    "upsample_twice": lambda y: F.interpolate(y, scale_factor=2),
    "upsample_to_size": lambda y: F.interpolate(y, size=(12, 25)),
    "max_pool_stride_4": nn.MaxPool2d(4),
    "avg_pool_ceil": nn.AvgPool2d(3, 2, 1, ceil_mode=True),
}

ARM_OPERATORS = {name: (lambda f=f: after_conv(f), [MAP]) for name, f in FUNCTIONS.items()} | {
    "conv_grouped": (lambda: nn.Conv2d(4, 6, 3, groups=2), [MAP]),
    "conv_depth_multiplier": (lambda: nn.Conv2d(4, 8, 3, 2, groups=4), [MAP]),
    "conv_transposed": (
        lambda: nn.Sequential(nn.ConvTranspose2d(4, 3, 3, 2, 1, 1), nn.BatchNorm2d(3), nn.ReLU()),
        [MAP],
    ),
    "lone_batch_norm": (lambda: nn.Sequential(nn.MaxPool2d(2), nn.BatchNorm2d(4)), [MAP]),
    "layer_norm": (lambda: nn.LayerNorm(10), [MAP]),
    "matmul": (lambda: Function(torch.matmul), [(2, 5, 8), (2, 8, 3)]),
    "attention": (lambda: Function(F.scaled_dot_product_attention), [(1, 2, 6, 8)] * 3),
    "input_as_output": (lambda: Function(lambda x: (x.permute(1, 0).permute(1, 0), x.tanh())), [(3, 4)]),
}

RELU_INPUTS = {
    "zeros": lambda: torch.zeros(1, 10, 10, 10),
    "ones": lambda: torch.ones(10, 10, 10),
    "rand": lambda: torch.rand(10, 10) - 0.5,
    "randn_pos": lambda: torch.randn(10) + 10,
    "randn_neg": lambda: torch.randn(10) - 10,
    "ramp": lambda: torch.arange(-16, 16, 0.2),
}
RELUS = {f"relu_{name}": (nn.ReLU, [make]) for name, make in RELU_INPUTS.items()} | {
    f"conv_relu_add{'_in_place' * in_place}": (
        lambda in_place=in_place: Function(
            lambda x, conv, relu: x + relu(conv(x)), nn.Conv2d(4, 4, 7, padding="same"), nn.ReLU(in_place)
        ),
        [lambda: torch.randn(MAP) * 1000],
    )
    for in_place in (False, True)
}

DTYPES = {
    "bool": torch.bool,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
}


def values_of(dtype):
    return lambda: (torch.randn(1, 2, 3, 4) * 30).clamp(-127, 127).mul(torch.rand(1, 2, 3, 4) > 0.2).to(DTYPES[dtype])


CASTS = {
    f"cast_{source}_{target}": (lambda target=target: Function(lambda x: x.to(DTYPES[target])), [values_of(source)])
    for source in DTYPES
    for target in DTYPES
}
SHORT_FLOATS = {
    f"{name}_{dtype}": (
        lambda make=make, dtype=dtype: make().to(DTYPES[dtype]),
        [lambda shape=shape, dtype=dtype: torch.randn(shape).to(DTYPES[dtype]) for shape in shapes],
    )
    for name in (
        "conv_sigmoid",
        "linear_relu",
        "avg_pool_padded",
        "mul_gate",
        "softmax_channels",
        "attention",
        "layer_norm",
    )
    for make, shapes in [(OPERATORS | ARM_OPERATORS)[name]]
    for dtype in ("f16", "bf16")
}


def at_and_beyond(name, limit, entry, beyond=None):
    return {f"{name}_at": entry(limit), f"{name}_beyond": entry(limit + 1 if beyond is None else beyond)}


def layer(kind, *arguments, shape, **keywords):
    return lambda: kind(*arguments, **keywords), [shape]


def call(function, shape):
    return lambda: Function(function), [shape]


U55_LIMITS = {
    name: entry
    for arguments in [
        ("conv_channels", 65536, lambda n: layer(nn.Conv2d, n, 1, 1, shape=(1, n, 1, 1))),
        ("depthwise_height", 65536, lambda n: layer(nn.Conv2d, 2, 2, 1, groups=2, shape=(1, 2, n, 1))),
        ("conv_kernel_width", 64, lambda n: layer(nn.Conv2d, 2, 1, (1, n), shape=(1, 2, 1, 66))),
        ("conv_kernel_area", 4096, lambda n: layer(nn.Conv2d, 2, 1, (n, 1), shape=(1, 2, 4098, 1))),
        ("conv_padded_stride", 3, lambda n: layer(nn.Conv2d, 2, 2, 3, n, 1, shape=(1, 2, 12, 12))),
        ("conv_dilation_at_stride_4", 1, lambda n: layer(nn.Conv2d, 2, 2, 3, 4, 0, n, shape=(1, 2, 12, 12))),
        ("volume_kernel", 1, lambda n: layer(nn.Conv3d, 2, 2, (2, 2, n), shape=(1, 2, 4, 4, 4))),
        ("volume_stride", 1, lambda n: layer(nn.Conv3d, 2, 2, (2, 2, 1), (1, 1, n), shape=(1, 2, 4, 4, 4))),
        ("transposed_width", 65536, lambda n: layer(nn.ConvTranspose2d, 1, 1, 1, shape=(1, 1, 1, n))),
        ("transposed_kernel_height", 64, lambda n: layer(nn.ConvTranspose2d, 2, 1, (n, 1), shape=(1, 2, 2, 2))),
        ("transposed_kernel_area", 4096, lambda n: layer(nn.ConvTranspose2d, 2, 1, (1, n), shape=(1, 2, 2, 2))),
        ("transposed_stride", 2, lambda n: layer(nn.ConvTranspose2d, 2, 1, 3, n, shape=(1, 2, 4, 4))),
        (
            "transposed_height_at_stride_1_2",
            1,
            lambda n: layer(nn.ConvTranspose2d, 2, 1, (1, 3), (1, 2), shape=(1, 2, n, 4)),
        ),
        ("avg_pool_batch", 1, lambda n: layer(nn.AvgPool2d, 2, shape=(n, 2, 4, 4))),
        ("avg_pool_width", 65536, lambda n: layer(nn.AvgPool2d, (1, 2), 1, shape=(1, 1, 1, n))),
        ("avg_pool_stride", 3, lambda n: layer(nn.AvgPool2d, 2, n, shape=(1, 2, 12, 12))),
        ("avg_pool_kernel_width", 256, lambda n: layer(nn.AvgPool2d, (1, n), 1, shape=(1, 1, 1, 260))),
        ("avg_pool_kernel_area", 256, lambda n: layer(nn.AvgPool2d, (n, 256), 1, shape=(1, 1, 258, 258))),
        (
            "avg_pool_padded_kernel",
            8,
            lambda n: layer(nn.AvgPool2d, n, 1, 1, count_include_pad=False, shape=(1, 1, 12, 12)),
        ),
        ("max_pool_height", 65536, lambda n: layer(nn.MaxPool2d, (2, 1), 1, shape=(1, 1, n, 1))),
        ("max_pool_stride", 3, lambda n: layer(nn.MaxPool2d, 2, n, shape=(1, 2, 12, 12))),
        ("max_pool_kernel_width", 256, lambda n: layer(nn.MaxPool2d, (1, n), 1, shape=(1, 1, 1, 260))),
        ("max_pool_kernel_area", 256, lambda n: layer(nn.MaxPool2d, (n, 256), 1, shape=(1, 1, 258, 258))),
        ("max_pool_kernel_at_stride_4", 4, lambda n: layer(nn.MaxPool2d, n, 4, shape=(1, 2, 13, 13))),
        ("sum_axis", 65536, lambda n: call(lambda x: x.sum(1), (1, n))),
        ("sum_before", 65536, lambda n: call(lambda x: x.sum(1), (n, 2))),
        ("sum_after", 65536, lambda n: call(lambda x: x.sum(0), (2, n))),
        ("resize_batch", 1, lambda n: layer(nn.Upsample, scale_factor=2, shape=(n, 2, 3, 3))),
        ("resize_factor", 8, lambda n: layer(nn.Upsample, scale_factor=n, shape=(1, 2, 3, 3))),
        ("resize_equal_factors", 2, lambda n: layer(nn.Upsample, scale_factor=(2, n), shape=(1, 2, 3, 3)), 4),
        ("flip_axis", 2, lambda n: call(lambda x: x.flip(n), MAP)),
        ("rank", 6, lambda n: call(torch.tanh, (2,) * n)),
    ]
    for name, entry in at_and_beyond(*arguments).items()
}

FLOAT32_MODELS = NETWORKS | OPERATORS | GRUS | ARM_NETWORKS | ARM_OPERATORS
MODELS = FLOAT32_MODELS | RELUS | CASTS | SHORT_FLOATS | U55_LIMITS
