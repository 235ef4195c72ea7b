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

MODELS = NETWORKS | OPERATORS | GRUS
