"""The ops that TOSA has no operator of the same name for are delegated all the same, and rightly."""

import functools

import pytest
import torch
import torch.nn.functional as F

from tests.conformance.harness import Case, arrays_in, cli, sqnr, worst_error
from tests.conformance.models import Function
from tests.conformance.test_arm import (
    BOTH,
    FP,
    INT,
    U55,
    U85,
    WIDE,
    assert_reference_agrees,
    assert_within_specification,
)

quick = pytest.mark.quick
MAP, ROWS = (1, 6, 9, 10), torch.tensor([4, -1, 0], dtype=torch.int32)
UNQUANTIZED = "--set", "quantize=false"


def positions(size, *shape):
    """No two along the last axis are the same."""
    return lambda: torch.rand(*shape[:-1], size).argsort()[..., : shape[-1]].int()


def words(*shape):
    return lambda: torch.randint(-5000, 5000, shape, dtype=torch.int32)


def put(x, at):
    y = x.clone()
    y[:, :, at] = x[:, :, :3].flip(1)
    z = x.clone()
    z[:, ROWS, :, at] = 0.5
    return y, z, x.index_put((x[:, :, 0, 0] > 9,), torch.tensor(0.25))


def written_slices(x):
    part = x[:, :, :3].tanh()
    return x.slice_scatter(part, 2, 4, 7), x.slice_scatter(part, 2, 2, None, 3), x.select_scatter(x[:, 0], 1, -1)


def bits(a, b):
    return (
        a & b,
        a | 5,
        a ^ b,
        ~a,
        a << 3,
        a >> (b & 7),
        a // (b | 1),
        a % -7,
        a.div(b | 1, rounding_mode="trunc"),
        a.sign(),
        a**2,
    )


def functions(x):
    unit, positive = x.tanh(), x.abs() + 0.1
    return (
        *(
            unit.asin(),
            unit.acos(),
            (unit * 0.99).atanh(),
            (unit * 0.99).erfinv(),
            unit.tan(),
            (x * 9).atan(),
            x.sinh(),
            x.cosh(),
        ),
        *(
            x.asinh(),
            (positive + 1).acosh(),
            x.erfc(),
            x.exp2(),
            (x / 999).expm1(),
            (positive / 999).log1p(),
            positive.log2(),
        ),
        *(
            positive.log10(),
            F.logsigmoid(x),
            F.mish(x),
            F.elu(x),
            F.selu(x),
            F.softplus(x, 2),
            x**3,
            positive**-2,
            positive**0.3,
        ),
        *(
            x.sign(),
            (x * 3).trunc(),
            ((x * 4).floor() / 2).round(),
            x ** (x.flip(1).abs() * 2).floor(),
            x[:, :, :3].prod(2),
        ),
    )


ON_EACH_ETHOS = {
    "written_slices": (written_slices, [MAP]),
    "cumsum": (lambda x: (x.cumsum(1), x.cumsum(-1)), [MAP]),
    "evenly_strided": (lambda x: x.tanh().as_strided((3, 4), (8, 2)).tanh(), [MAP]),
    "dilated_pool": (lambda x: (F.max_pool2d(x, 3, 2, 1, 2, True), F.max_pool2d(x, 2, 1, 0, (3, 1))), [MAP]),
    "own_divisor": (lambda x: F.avg_pool2d(x, 3, 2, 1, True, divisor_override=5), [MAP]),
}
ON_THE_U85 = {
    "gather": (lambda x, at: (x.gather(3, at), x.gather(1, at[:, :2] % 6)), [MAP, positions(10, 1, 6, 9, 4)]),
    "scatter": (lambda x, at: (x.scatter(3, at, x.flip(1)), x.scatter(3, at, 1.5)), [MAP, positions(10, 1, 6, 9, 4)]),
    "sums": (
        lambda x, at: (x.scatter_add(1, at % 2, x), x.index_put((at[0] % 2,), x[0], True)),
        [(4, 5), positions(5, 4, 3)],
    ),
    "put": (put, [MAP, positions(9, 3)]),
    "index": (lambda x, at: (x[:, at - 3], x[0, ROWS, :, at], x[:, :, at, ROWS]), [MAP, positions(6, 3)]),
    "strided": (lambda x: x.tanh().as_strided((3, 4), (7, 2), 5), [MAP]),
}
# Their results jump, so a quantized operand may change them wholly.
STEPS_ON_EACH_ETHOS = {
    "argmax": (lambda x: (x.argmax(1).int(), x.argmax(-1, True).int(), x[:, :, 0].argmax().int()), [MAP]),
    "division": (lambda x: (x // 0.7, x % 1.3, x.div(x.flip(1).abs() + 1, rounding_mode="trunc")), [MAP]),
}
STEPS_ON_THE_U85 = {
    "truths": (lambda x: ((x > 1).any(1), (x > -1).all(2, True), (x > 3).any(), x.relu().logical_and(x)), [MAP]),
    "bits": (bits, [words(4, 5), words(5)]),
}
SMOOTH, STEPS = ON_EACH_ETHOS | ON_THE_U85, STEPS_ON_EACH_ETHOS | STEPS_ON_THE_U85
ALL = SMOOTH | STEPS | {"functions": (functions, [MAP])}


@pytest.fixture(scope="module")
def case_named(tmp_path_factory):
    def made(name):
        function, shapes = ALL[name]
        return Case(name, tmp_path_factory.mktemp(name), (lambda: Function(function), shapes))

    return functools.cache(made)


def assert_all_delegated(case, target, *flags):
    assert [(op["op"], op["reasons"]) for op in case.explain(target, *flags)["cpu"]] == []


@quick
@pytest.mark.parametrize("name", ALL)
def test_in_float_it_matches_pytorch(case):
    assert_all_delegated(case, BOTH, *UNQUANTIZED)
    assert worst_error(case.simulate(BOTH, *UNQUANTIZED), case.expected[0]) <= 1e-4


@pytest.mark.parametrize("name", [*ON_EACH_ETHOS, *STEPS_ON_EACH_ETHOS, "functions"])
def test_float_operators_are_within_the_specification(case):
    assert_within_specification(case, FP)


@pytest.mark.parametrize("target", [pytest.param(INT, marks=quick), WIDE])
@pytest.mark.parametrize("name", SMOOTH | STEPS)
def test_reference_model_agrees(case, target):
    assert_all_delegated(case, target)
    assert assert_reference_agrees(case, target) > 0


@pytest.mark.parametrize("name", SMOOTH)
def test_in_int8_it_is_close_to_pytorch(case):
    assert sqnr(case.expected[:1], [case.simulate(INT)]) >= 20


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("name", SMOOTH | STEPS)
def test_vela_compiles_what_is_delegated(case, target):
    if target == U85 or case.name in ON_EACH_ETHOS | STEPS_ON_EACH_ETHOS:
        assert_all_delegated(case, target)
    assert all(
        partition["vendor"]["cycles"] > 0 for partition in case.compile(target, vendor="require")[1]["partitions"]
    )


@pytest.mark.parametrize("flags", [(), UNQUANTIZED, ("--set", "activations=int16")], ids=["int8", "float", "int16"])
@pytest.mark.parametrize("name", ["cumsum", "argmax", "put", "dilated_pool"])
def test_a_vgf_file_runs_as_its_tosa_does(case, flags):
    folder, _ = case.compile("vgf", *flags, vendor="require")
    cli("run", folder / "model.pte", "--input", case.input(), "--output", folder / "out.npz")
    assert worst_error(arrays_in(folder / "out.npz"), case.simulate("vgf", *flags)) == 0
    assert "tosa." in cli("inspect", folder / "partition_0.vgf", "--graph")
