"""The cures of a whole model: each keeps the float result, and its files satisfy the outside judges."""

import json

import numpy as np
import pytest
import torch
from torch import nn

from tests.conformance.harness import Case, cli, sqnr
from tests.conformance.models import Function
from tests.conformance.test_arm import INT, U55, U85, assert_reference_agrees, quick_for
from tests.conformance.test_neutron import TARGET as NEUTRON
from tests.conformance.test_neutron import assert_litert_agrees
from tests.conformance.test_runtimes import assert_runtime_agrees

STEPS = "integer-norms", "rotate-streams", "equalize-channels", "trim-ranges", "round-weights"
ALL = [flag for step in STEPS for flag in ("--cure", step)]
WIDE = "--set", "activations=int16"
NORMS = "--cure", "integer-norms"
quick = pytest.mark.quick


def uneven(first, second):
    """Gives the channels between two layers ranges that are up to 100 apart."""
    gains = torch.logspace(0, 2, len(first.weight))
    with torch.no_grad():
        first.weight.mul_(gains.view(-1, *[1] * (first.weight.dim() - 1)))
        is_depthwise = getattr(second, "groups", 1) > 1
        second.weight.div_(
            gains.view(-1, 1, 1, 1) if is_depthwise else gains.view(-1, *[1] * (second.weight.dim() - 2))
        )
    return first, second


def between(activation):
    def build():
        first, second = uneven(nn.Conv2d(3, 16, 1), nn.Conv2d(16, 16, 3, padding=1, groups=16))
        return Function(lambda x, a, b: b(activation(a(x))), first, second)

    return build, [(1, 3, 16, 16)]


class Excited(nn.Module):
    """Most of its gates are all but shut."""

    def __init__(self):
        super().__init__()
        self.first, self.last = uneven(nn.Conv2d(3, 16, 1), nn.Conv2d(16, 8, 1))
        self.gate = nn.Conv2d(16, 16, 1)
        self.gate.weight.data /= 1000
        self.gate.bias.data = torch.tensor([2.0, *[-2.8] * 15])

    def forward(self, x):
        x = self.first(x).relu()
        return self.last(x * nn.functional.hardsigmoid(self.gate(x.mean((2, 3), keepdim=True))))


class SpelledRmsNorm(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.weight = nn.Parameter(torch.rand(size) + 0.5)

    def forward(self, x):
        return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))


def random_layer_norm(size):
    norm = nn.LayerNorm(size)
    norm.weight.data, norm.bias.data = torch.randn(size), torch.randn(size)
    return norm


class Transformer(nn.Module):
    """With a class token, and one channel of its stream far above the others."""

    def __init__(self, norm):
        super().__init__()
        self.embed, self.head = nn.Conv2d(3, 32, 4, 4), nn.Linear(32, 10)
        self.token, self.positions = nn.Parameter(torch.randn(1, 1, 32)), nn.Parameter(torch.randn(1, 17, 32))
        self.positions.data[:, 3, 5] = 60
        self.norms = nn.ModuleList(norm(32) for _ in range(3))
        self.qkv, self.project = nn.Linear(32, 96), nn.Linear(32, 32, bias=False)
        self.up, self.down = uneven(nn.Linear(32, 64), nn.Linear(64, 32))

    def forward(self, image):
        x = torch.cat([self.token, self.embed(image).flatten(2).transpose(1, 2)], 1) + self.positions
        heads = self.qkv(self.norms[0](x)).reshape(1, 17, 3, 2, 16).permute(2, 0, 3, 1, 4).unbind(0)
        x = x + self.project(nn.functional.scaled_dot_product_attention(*heads).transpose(1, 2).reshape(1, 17, 32))
        x = x + self.down(nn.functional.gelu(self.up(self.norms[1](x))))
        return self.head(self.norms[2](x)[:, 0])


def boxes_and_scores(x, head):
    cells = head(x).flatten(2)
    return torch.cat([cells[:, :4].sigmoid() * 640, cells[:, 4:].sigmoid()], 1).transpose(1, 2)


UNEVEN = {
    "relu": between(torch.relu),
    "relu6": between(lambda x: nn.functional.relu6(x * 0.02)),
    "hardswish": between(nn.functional.hardswish),
    "silu": between(nn.functional.silu),
    "spelled_silu": between(lambda x: x * x.sigmoid()),
    "gelu": between(nn.functional.gelu),
    "excited": (Excited, [(1, 3, 16, 16)]),
    "transformer": (lambda: Transformer(random_layer_norm), [(1, 3, 16, 16)]),
    "rms_transformer": (lambda: Transformer(SpelledRmsNorm), [(1, 3, 16, 16)]),
    "boxes": (lambda: Function(boxes_and_scores, nn.Conv2d(3, 7, 1)), [(1, 3, 8, 8)]),
}
NETWORKS = """mobilenet_v2 mobilenet_v3_small efficientnet_b0 resnet18 squeezenet1_1 shufflenet_v2_x0_5 regnet_y_400mf
convnext_tiny swin_t lraspp unet detector ds_cnn gru_audio minilm whisper_encoder"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    cases = {}

    def case_of(name, entry=None):
        if name not in cases:
            cases[name] = Case(name, tmp_path_factory.mktemp(name), entry or UNEVEN.get(name))
        return cases[name]

    return case_of


def assert_keeps_the_float_result(case, target, *flags):
    report = json.loads(cli("bisect", *case.recipe(target, flags), "--evaluation", case.input(), "--json"))
    for step in report["steps"]:
        assert step["step"] not in STEPS or step["sqnr_db"] > 80, step


@pytest.mark.parametrize("target", [U55, U85, NEUTRON])
@pytest.mark.parametrize("name", [*quick_for(UNEVEN, "hardswish", "transformer"), *NETWORKS.split()])
def test_cured_program_satisfies_the_judges(made, name, target):
    case = made(name)
    flags = [*ALL, "--remedy", "all"] if target == NEUTRON else ALL
    assert_keeps_the_float_result(case, target, *flags)
    if target == NEUTRON:
        assert_litert_agrees(case, *flags)
    else:
        assert_reference_agrees(case, target, *flags)
        case.compile(target, *flags, vendor="require")


@quick
@pytest.mark.parametrize("name", UNEVEN)
def test_cures_win_accuracy_back_in_int8_alone(made, name):
    case = made(name)
    folder, report = case.compile(INT, *ALL)
    assert (len(report["partitions"]), report["cpu"]) == (1, [])
    assert "i16[" not in cli("inspect", folder / "partition_0.tosa", "--graph")
    part = (lambda runs: [[run[0][..., 4:]] for run in runs]) if name == "boxes" else list
    plain, cured = (
        sqnr(part(case.expected), part([case.simulate(INT, *flags, index=i) for i in range(4)])) for flags in ((), ALL)
    )
    assert cured > max(plain + 6, 20)


@pytest.mark.parametrize("target", quick_for([U55, U85, NEUTRON, "vgf"], U55))
@pytest.mark.parametrize("name", ["boxes", "transformer"])
def test_executorch_runs_a_cured_program(made, name, target):
    assert_runtime_agrees(made(name), target, *ALL, *(("--remedy", "all") if target == NEUTRON else ()))


def rows(length):
    """Some are 100 times as loud as others."""
    return lambda: torch.randn(1, 6, length) * torch.logspace(-1, 1, 6)[:, None]


def masked_softmax(x, keep):
    return x.masked_fill(keep < 0, -torch.inf).softmax(-1)


WHOLE = {
    "layer_norm": (lambda: random_layer_norm(384), [rows(384)]),
    "plain_layer_norm": (lambda: nn.LayerNorm((6, 5), elementwise_affine=False), [rows(5)]),
    "long_layer_norm": (lambda: random_layer_norm(16384), [rows(16384)]),
    "layer_norm_of_its_epsilon": (lambda: nn.LayerNorm(64, eps=30), [rows(64)]),
    "rms_norm": (lambda: nn.RMSNorm(100), [rows(100)]),
    "spelled_rms_norm": (lambda: SpelledRmsNorm(768), [rows(768)]),
    "softmax": (lambda: nn.Softmax(-1), [rows(1500)]),
    "softmax_of_channels": (lambda: nn.Sequential(nn.Conv2d(3, 9, 1), nn.Softmax(1)), [(1, 3, 5, 7)]),
    "masked_softmax": (lambda: Function(masked_softmax), [(1, 6, 64), (1, 1, 64)]),
}


@pytest.mark.parametrize("flags", [(), WIDE], ids=["int8", "16x8"])
@pytest.mark.parametrize("name", quick_for(WHOLE, "layer_norm", "softmax"))
def test_integer_norm_is_as_exact_as_its_codes(made, name, flags):
    """Up to 45 dB, it loses no more than the float op does between the same Q and DQ."""
    case = made(name, WHOLE[name])
    flags = *NORMS, *flags, "--set", "observer=minmax"
    for target in U85, U55:
        if name != "masked_softmax" or target == U85:
            assert assert_reference_agrees(case, target, *flags) == 1
            case.compile(target, *flags, vendor="require")
    (output,) = json.loads(cli("evaluate", *case.recipe(U85, flags), "--json"))["outputs"]
    assert output["sqnr_db"] > min(output["qdq_sqnr_db"] - 0.5, 45)
    if WIDE[1] in flags:
        assert case.simulated_sqnr(U85, *flags) > 40


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("name", [*quick_for(["relu"], "relu"), "mobilenet_v2", "unet"])
def test_4_bit_weights_satisfy_the_judges(made, name, target):
    case, flags = made(name), ("--set", "weight_bits=4", "--cure", "round-weights")
    sizes = [(case.compile(target, *each)[0] / "partition_0.tosa").stat().st_size for each in ((), flags)]
    assert assert_reference_agrees(case, target, *flags) >= 1
    case.compile(target, *flags, vendor="require")
    weights = sum(weight.numel() for weight in case.module.parameters() if weight.dim() > 1)
    assert name == "relu" or sizes[0] - sizes[1] > 0.4 * weights


@pytest.mark.parametrize("name", quick_for(["transformer", "rms_transformer"], "transformer"))
def test_remedies_put_a_transformer_on_neutron(made, name):
    case = made(name)
    report = case.explain(NEUTRON, "--remedy", "all")
    assert (len(report["partitions"]), report["cpu"]) == (1, [])
    assert all(offer["float_sqnr_db"] > 60 for offer in case.explain(NEUTRON, "--remedies")["remedies"])
    assert np.isfinite(case.simulated_sqnr(NEUTRON, "--remedy", "all"))
