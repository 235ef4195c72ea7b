"""What a model means beside its ops is kept, or refused by name: its writes, its guards and its arguments."""

import json

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim
from torch.export.pt2_archive._package import package_pt2

from tests.conformance.executorch_delegates import loaded_in_executorch
from tests.conformance.harness import arrays_in, cli, flatten, outcome_of, worst_error
from tests.conformance.test_arm import U55

pytestmark = pytest.mark.quick
CPU = "--target", "cpu"


class Model(nn.Module):
    def __init__(self, body):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.fc, self.conv = body, nn.Linear(4, 4), nn.Conv2d(3, 4, 3)
        self.total = torch.zeros(4, 4)
        self.requires_grad_(False)

    def forward(self, x, y=None):
        return self.body(self, x) if y is None else self.body(self, x, y)


def saved(folder, body, *example, decomposed=False, **settings):
    program = torch.export.export(
        Model(body), torch.utils._pytree.tree_map_only(torch.Tensor, torch.clone, example), **settings
    )
    torch.export.save(program.run_decompositions() if decomposed else program, folder / "model.pt2")
    return folder / "model.pt2"


def run(model, *inputs, flags=()):
    np.savez(model.with_name("in.npz"), *flatten(inputs))
    return outcome_of(
        "run", model, "--input", model.with_name("in.npz"), "--output", model.with_name("out.npz"), *flags
    )


def assert_matches(found, expected, tolerance=1e-5):
    assert worst_error(flatten(found), flatten(expected)) <= tolerance


def assert_runs(model, inputs, expected, flags=()):
    outcome = run(model, *inputs, flags=flags)
    assert outcome.returncode == 0, outcome.stderr
    assert_matches([*map(torch.from_numpy, arrays_in(model.with_name("out.npz")))], expected)


def program_of(model, *flags):
    cli("compile", model, *CPU, "--out", model.parent, "--pte", *flags)
    return loaded_in_executorch(model.with_name("model.pte"))


@torch.library.custom_op("acme::double_", mutates_args=["y"])
def double_(y: torch.Tensor) -> None:
    y.mul_(2)


@torch.library.custom_op("acme::count_and_clear", mutates_args=["y"])
def count_and_clear(y: torch.Tensor) -> torch.Tensor:
    y.zero_()
    return y.sum()


count_and_clear.register_fake(lambda y: y.new_empty(()))


def after(write):
    """A model whose result shows whether `write` reached an intermediate tensor."""

    def body(model, x):
        y = model.fc(x)
        kept = y[1:3]
        write(y)
        return y + 1, kept * 2

    return body


KEPT_WRITES = {
    "einsum": lambda y: torch.einsum("ij->ji", y)[0].mul_(2),
    "einsum_that_changes_nothing": lambda y: torch.einsum("ij->ij", y).mul_(2),
    "einsum_that_sums": lambda y: torch.einsum("ij->j", y).mul_(2),
    "t_": lambda y: y.t_(),
    "t_on_a_view": lambda y: y.view(4, 4).t_()[0].zero_(),
    "t_that_changes_the_shape": lambda y: y[:2].t_()[0].zero_(),
    "unsqueeze_": lambda y: y[1].unsqueeze_(0).add_(1),
    "narrower_type": lambda y: y[1].add_(torch.ones(4, dtype=torch.float64)),
}
REFUSED_WRITES = {
    "aten.add.out": lambda y: torch.add(y[0], y[2], out=y[1]),
    "aten.max.dim_max": lambda y: torch.max(y * 2, 0, out=(y[1], torch.zeros(4, dtype=torch.int64))),
    "aten._foreach_mul_": lambda y: torch._foreach_mul_([y[0], y[1]], 2),
    "acme.double_": double_,
    "acme.count_and_clear": count_and_clear,
}


@pytest.mark.parametrize("decomposed", [False, True])
@pytest.mark.parametrize("name", KEPT_WRITES)
def test_a_write_to_an_intermediate_is_kept(name, decomposed, tmp_path):
    body, x = after(KEPT_WRITES[name]), torch.randn(4, 4)
    assert_runs(saved(tmp_path, body, x, decomposed=decomposed), [x], Model(body)(x))


@pytest.mark.parametrize("name", REFUSED_WRITES)
def test_a_write_by_an_unknown_op_is_refused_by_name(name, tmp_path):
    x = torch.randn(4, 4)
    model = saved(tmp_path, after(REFUSED_WRITES[name]), x)
    for outcome in run(model, x), outcome_of("compile", model, *CPU, "--out", tmp_path, "--pte"):
        assert outcome.returncode == 1 and name in outcome.stderr


@pytest.mark.parametrize(("held", "decomposed"), [("total", False), ("fc.weight", False), ("fc.weight", True)])
def test_a_write_to_an_attribute_or_a_parameter_is_state(held, decomposed, tmp_path):
    def body(model, x):
        return (model.total if held == "total" else model.fc.weight).add_(x) * 2

    x, eager = torch.randn(4, 4), Model(body)
    program = program_of(saved(tmp_path, body, x, decomposed=decomposed))
    for _ in range(3):
        assert_matches(program.execute([x]), eager(x))


@pytest.mark.parametrize("decomposed", [False, True])
@pytest.mark.parametrize("flags", [(), ("--set", "quantize=true", "--calibration", "example")], ids=["float", "int8"])
def test_a_write_to_an_input_reaches_the_callers_tensor(flags, decomposed, tmp_path):
    def body(model, x, y):
        before = y * 1
        y[1:] += model.fc(x)[1:]
        return before, torch.tanh(y)

    x, y = torch.randn(4, 4), torch.randn(4, 4)
    ours, theirs = y.clone(), y.clone()
    found = program_of(saved(tmp_path, body, x, y, decomposed=decomposed), *flags).execute([x, ours])
    assert_matches([found, ours], [Model(body)(x, theirs), theirs], 0.03 if flags else 1e-5)


def test_a_channels_last_input_is_read_as_one(tmp_path):
    def body(model, x):
        return model.conv(x.relu_()).relu()

    x = torch.randn(2, 3, 8, 6).contiguous(memory_format=torch.channels_last)
    model, ours, theirs = saved(tmp_path, body, x), x.clone(), x.clone()
    assert_matches([program_of(model).execute([ours]), ours], [Model(body)(theirs), theirs])
    assert json.loads((tmp_path / "report.json").read_text())["inputs"][0]["dim_order"] == [0, 2, 3, 1]
    assert_runs(model.with_name("model.pte"), [x], Model(body)(x.clone()))


@pytest.mark.parametrize("number", [3, 0.5, True])
def test_a_number_stays_an_argument(number, tmp_path):
    def body(model, x, y):
        return model.fc(x) * y

    x = torch.randn(4, 4)
    model = saved(tmp_path, body, x, number)
    assert_matches(program_of(model).execute([x, number]), Model(body)(x, number))
    for given, status in (number, 0), (7, 1):
        np.savez(tmp_path / "in.npz", x=x, y=given)
        outcome = outcome_of("run", model, "--input", tmp_path / "in.npz", "--output", tmp_path / "out.npz")
        assert outcome.returncode == status and ("exported for" in outcome.stderr) == bool(status)


GUARDED = {
    "even": lambda _, x: F.avg_pool1d(x, 2) if x.shape[2] % 2 == 0 else x[..., 1:],
    "long": lambda _, x: x * 2 if x.shape[2] * x.shape[0] > 14 else x * 3,
    "either": lambda _, x: x * 2 if max(x.shape[2] // 3, x.shape[0]) != 3 else x * 3,
}


@pytest.mark.parametrize("deferred", [False, True])
@pytest.mark.parametrize("name", GUARDED)
def test_a_size_is_refused_where_the_model_would_take_another_path(name, deferred, tmp_path):
    body, axes = GUARDED[name], {0: Dim.AUTO, 2: Dim.AUTO}
    model = saved(
        tmp_path,
        body,
        torch.randn(2, 2, 8),
        dynamic_shapes=[axes],
        prefer_deferred_runtime_asserts_over_guards=deferred,
    )
    judge, refusals = torch.export.load(model).module(), 0
    for x in (
        torch.randn(2, 2, 6),
        torch.randn(2, 2, 7),
        torch.randn(3, 2, 8),
        torch.randn(4, 2, 9),
        torch.randn(4, 2, 6),
    ):
        try:
            judge(x)
        except (AssertionError, RuntimeError):
            outcome, refusals = run(model, x), refusals + 1
            assert outcome.returncode == 2 and ("guard" in outcome.stderr or "exported for" in outcome.stderr)
        else:
            assert_runs(model, [x], Model(body)(x))
    assert 0 < refusals < 5


@pytest.mark.parametrize("batch", [Dim.DYNAMIC, Dim("batch")], ids=["dynamic", "named"])
def test_a_dynamic_batch_may_be_one(batch, tmp_path):
    def body(model, x):
        return model.conv(x).flatten(1)

    model, x = saved(tmp_path, body, torch.randn(2, 3, 8, 8), dynamic_shapes=[{0: batch}]), torch.randn(1, 3, 8, 8)
    assert_runs(model, [x], Model(body)(x))


def test_one_of_several_programs_must_be_chosen(tmp_path):
    bodies, x = {"encode": lambda m, x: m.fc(x), "model": lambda m, x: m.fc(x).tanh()}, torch.randn(4, 4)
    model = tmp_path / "model.pt2"
    package_pt2(
        str(model), exported_programs={name: torch.export.export(Model(body), (x,)) for name, body in bodies.items()}
    )
    for outcome in run(model, x), outcome_of("compile", model, *CPU, "--out", tmp_path):
        assert outcome.returncode == 1 and "encode, model" in outcome.stderr and "--method" in outcome.stderr
    for name, body in bodies.items():
        assert_runs(model, [x], Model(body)(x), flags=["--method", name])
        assert_matches(program_of(model, "--method", name).execute([x]), Model(body)(x))
    assert run(model, x, flags=["--method", "decode"]).returncode == 2


def test_each_way_to_save_samples_gives_all_of_them(tmp_path):
    model = saved(tmp_path, lambda m, x, y: m.fc(x) + y, torch.randn(1, 4), torch.randn(1, 4))
    xs, ys, labels = list(torch.randn(5, 1, 4)), list(torch.randn(5, 1, 4) * 3), list(torch.arange(5) % 4)
    forms = [
        {"x": torch.stack(xs), "y": torch.stack(ys), "labels": torch.stack(labels)},
        {"label": labels, "y": ys, "x": xs},
        [{"y": y, "x": x, "label": label} for x, y, label in zip(xs, ys, labels, strict=True)],
        [{"first": x, "second": y, "target": label} for x, y, label in zip(xs, ys, labels, strict=True)],
    ]
    reports = []
    for form in forms:
        torch.save(form, tmp_path / "samples.pt")
        reports.append(json.loads(cli("evaluate", model, "--calibration", tmp_path / "samples.pt", "--json")))
    assert reports[0]["samples"] == reports[0]["top1"]["labelled"] == 5 and all(r == reports[0] for r in reports)
    torch.save({"x": xs, "y": ys[:3]}, tmp_path / "samples.pt")
    assert (
        "5 arrays for 'x', and 3 for 'y'"
        in outcome_of("explain", model, "--calibration", tmp_path / "samples.pt").stderr
    )


def test_a_cache_that_starts_empty_is_delegated(tmp_path):
    model = saved(tmp_path, lambda m, x: m.fc(torch.cat([torch.tensor([]), m.fc(x)], -2)), torch.randn(1, 2, 3, 4))
    for target in "imxrt700", U55:
        cli("explain", model, "--target", target, "--max-partitions", 1, "--max-cpu-ops", 0)


def test_a_real_number_made_from_a_size_follows_the_size(tmp_path):
    model = saved(tmp_path, lambda _, x: x / x.shape[0] ** 0.5, torch.randn(4, 4), dynamic_shapes=[{0: Dim.AUTO}])
    for rows in 4, 9:
        x = torch.randn(rows, 4)
        assert_runs(model, [x], x / rows**0.5)


def test_a_print_between_effect_tokens_is_left_out(tmp_path):
    x = torch.randn(4, 4)
    model = saved(tmp_path, lambda _, x: torch.ops.aten._print("here") or x + 1, x, decomposed=True)
    assert_runs(model, [x], x + 1)
