"""The networks that the Ethos-U estimate is fitted on. None is in the zoo, which tests it."""

from functools import partial

import timm
import torch
from torch import nn

from tests.conformance.harness import EXAMPLES
from tools.torch_models import save, settle

CLASSIFIERS = {
    "efficientnet_lite0": 160,
    "mobilenetv4_conv_small": 224,
    "resnet10t": 96,
    "lcnet_050": 96,
    "ghostnet_050": 64,
    "tinynet_e": 64,
    "regnetx_002": 64,
    "ese_vovnet19b_dw": 128,
    "cs3darknet_focus_s": 64,
    "dla46x_c": 64,
    "convnext_atto": 96,
    "mobilevit_xxs": 128,
    "selecsls42": 64,
}


def _encoder(width):
    layer = nn.TransformerEncoderLayer(width, 4, 2 * width, activation="gelu", batch_first=True)
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)


def _perceptron():
    return nn.Sequential(nn.Linear(300, 512), nn.ReLU(), nn.Linear(512, 96), nn.ReLU(), nn.Linear(96, 10))


def _decoder():
    return nn.Sequential(
        *(nn.Conv2d(3, 24, 5, 2, 2), nn.MaxPool2d(3, 2, 1), nn.Conv2d(24, 48, 3, padding=4, dilation=4), nn.SiLU()),
        *(nn.ConvTranspose2d(48, 24, 4, 2, 1), nn.AvgPool2d(3, 1, 1), nn.Upsample(scale_factor=2), nn.Conv2d(24, 5, 1)),
        nn.Upsample(scale_factor=4, mode="bilinear"),
    )


def _temporal():
    return nn.Sequential(
        *(nn.Conv1d(40, 96, 5, padding=2), nn.GELU(), nn.Conv1d(96, 160, 3, 2, 1), nn.ReLU()),
        *(nn.Conv1d(160, 160, 7, padding=3, groups=160), nn.MaxPool1d(2), nn.Conv1d(160, 24, 1)),
    )


def _wide_kernels():
    return nn.Sequential(
        *(nn.Conv2d(3, 48, 9, 4, 4), nn.ReLU(), nn.Conv2d(48, 96, 5, padding=2), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(96, 64, (1, 7), padding=(0, 3)), nn.Flatten(), nn.Linear(64 * 25, 1500), nn.Linear(1500, 1500)),
    )


class _Recurrent(nn.Module):
    def __init__(self, cell, inputs, width):
        super().__init__()
        self.cell = cell(inputs, width, batch_first=True)

    def forward(self, x):
        return self.cell(x)[0]


class _Pyramid(nn.Module):
    """Few channels on many pixels, joined across scales."""

    def __init__(self):
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.LeakyReLU(), nn.Conv2d(6, 12, 3, padding=1))
        self.coarse = nn.Sequential(nn.MaxPool2d(4), nn.Conv2d(12, 20, 3, padding=1), nn.Upsample(scale_factor=4))
        self.smooth = nn.Sequential(nn.AvgPool2d(2), nn.Upsample(scale_factor=2, mode="bilinear"))
        self.head = nn.Conv2d(38, 3, 1)

    def forward(self, x):
        fine = self.fine(x)
        return self.head(torch.cat([fine, self.coarse(fine), self.smooth(fine[:, 6:])], 1)).sigmoid()


MODELS = {name: (partial(timm.create_model, name), (1, 3, size, size)) for name, size in CLASSIFIERS.items()} | {
    "deit_tiny": (partial(timm.create_model, "deit_tiny_patch16_224", img_size=128, depth=3), (1, 3, 128, 128)),
    "short_encoder": (partial(_encoder, 256), (1, 10, 256)),
    "long_encoder": (partial(_encoder, 96), (1, 80, 96)),
    "perceptron": (_perceptron, (1, 300)),
    "lstm": (partial(_Recurrent, nn.LSTM, 12, 40), (1, 8, 12)),
    "gru": (partial(_Recurrent, nn.GRU, 10, 24), (1, 10, 10)),
    "temporal": (_temporal, (1, 40, 120)),
    "wide_kernels": (_wide_kernels, (1, 3, 48, 48)),
    "pyramid": (_Pyramid, (1, 1, 40, 56)),
    "decoder": (_decoder, (1, 3, 48, 48)),
}


def exported(folder):
    """Those that the folder has already are kept."""
    for name, (build, shape) in MODELS.items():
        file = folder / f"{name}.pt2"
        if not file.exists():
            torch.manual_seed(0)
            model = build()
            # Some blocks start with gains of zero, and Vela skips their weights.
            for layer in model.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.reset_parameters()
            save(torch.export.export(settle(model, [shape]), (torch.randn(shape),)), file)
        yield file
    yield from sorted(EXAMPLES.glob("*.pt2"))
