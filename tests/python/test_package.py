"""The Python package, against the command line."""

import _thread
import gc
import json
import threading

import numpy as np
import pytest
import torch
from torch import nn

import delegraph
from tests.conformance.harness import EXAMPLES, arrays_in, cli

pytestmark = pytest.mark.quick
DIGITS, U55 = EXAMPLES / "digits.json", "ethos-u55-128"


@pytest.fixture(scope="module")
def digits():
    return delegraph.compile(DIGITS, target=U55, cpu=["max_pool2d"], max_ms=5)


def printed(command, *flags):
    return json.loads(cli(command, DIGITS, "--target", U55, "--cpu", "max_pool2d", "--max-ms", 5, *flags, "--json"))


@pytest.mark.parametrize("command", ["explain", "evaluate", "profile"])
def test_a_result_equals_the_command_lines(digits, command):
    assert getattr(digits, command)().json == printed(command)


def test_a_simulation_equals_the_command_lines(digits, tmp_path):
    image = arrays_in(EXAMPLES / "digits_test.npz")[0][7]
    np.save(tmp_path / "in.npy", image)
    simulation = digits.simulate(torch.from_numpy(image))
    assert simulation.json == printed("simulate", "--input", tmp_path / "in.npy", "--output", tmp_path / "out.npz")
    np.testing.assert_array_equal(simulation.arrays, arrays_in(tmp_path / "out.npz"))


def test_an_export_and_a_rewrite_equal_the_command_lines(digits, tmp_path):
    flags = DIGITS, "--target", U55, "--cpu", "max_pool2d", "--max-ms", 5
    cli("compile", *flags, "--out", tmp_path / "theirs")
    cli("rewrite", *flags, "--out", tmp_path / "theirs/rewritten.pt2")
    files = digits.export(tmp_path / "ours").files + digits.rewrite(tmp_path / "ours/rewritten.pt2").files
    assert {file.name: file.read_bytes() for file in files} == {
        file.name: file.read_bytes() for file in (tmp_path / "theirs").iterdir()
    }


def test_a_search_equals_the_command_lines(digits, tmp_path):
    tuning = digits.tune(min_sqnr=30)
    theirs = printed("tune", "--min-sqnr", 30, "--out", tmp_path / "tuned.json")
    assert tuning.met and (tuning.trials, tuning.best.ms) == (theirs["trials"], theirs["best"]["ms"])
    assert tuning.model.profile().ms == tuning.best.ms


def test_fields_have_names(digits):
    report, evaluation, profile = digits.explain(), digits.evaluate(), digits.profile()
    assert [op.reasons[0].level for op in report.cpu] == ["override"] and len(report.partitions) == 2
    assert report.assessment.right and report.assessment.fast and not report.assessment.fits
    assert evaluation.top1.program > 0.95 and evaluation.top1.float > 0.95
    assert sum(layer.ms for layer in profile.layers) == pytest.approx(profile.ms)
    assert "Right: yes" in repr(report) and report._repr_html_().count("<svg") == 2


def test_each_form_of_a_model_and_its_samples_gives_the_same(tmp_path):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 10)).eval()
    images, labels = torch.randn(24, 1, 8, 8), torch.arange(24) % 10
    dataset, program = torch.utils.data.TensorDataset(images, labels), torch.export.export(module, (images[:1],))
    torch.export.save(program, tmp_path / "model.pt2")
    np.savez(tmp_path / "samples.npz", images, labels)

    def figures(model, example, samples):
        found = delegraph.compile(model, example, calibration=samples(), cures=["none"]).evaluate(samples())
        return found.samples, found.outputs, found.top1

    expected = figures(tmp_path / "model.pt2", None, lambda: tmp_path / "samples.npz")
    assert expected[0] == expected[2].labelled == 24
    assert figures(program, None, lambda: torch.utils.data.DataLoader(dataset, batch_size=5)) == expected
    assert figures(module, images[:1], lambda: dataset) == expected
    assert figures(module, (images[:1],), lambda: (images.numpy(), labels.numpy())) == expected
    assert figures(program, None, lambda: ({"input": x, "label": int(y)} for x, y in dataset)) == expected
    assert figures(program, None, lambda: images)[:2] == expected[:2]


def test_a_saved_project_outlives_what_was_in_memory(tmp_path):
    model = delegraph.compile(nn.Linear(4, 3), torch.randn(1, 4), calibration=list(torch.randn(9, 1, 4)))
    model.save(tmp_path / "project.json")
    expected = model.explain().json
    del model
    gc.collect()
    assert json.loads(cli("explain", tmp_path / "project.json", "--json")) == expected


def test_errors_come_by_kind(digits, tmp_path):
    with pytest.raises(delegraph.InputError, match=r"absent\.pt2"):
        delegraph.compile(tmp_path / "absent.pt2")
    with pytest.raises(delegraph.UsageError, match="ethos-u99"):
        digits.replace(target="ethos-u99")
    with pytest.raises(delegraph.UsageError, match="eval"):
        delegraph.compile(nn.Sequential(nn.BatchNorm1d(4)), torch.randn(2, 4))
    with pytest.raises(delegraph.UsageError, match="no samples"):
        digits.replace(calibration=iter([]))
    with pytest.raises(delegraph.NotRight, match="relu"):
        digits.replace(cures=["relu=range:0:0.1"]).export(tmp_path / "out")


def test_ctrl_c_stops_a_search_and_keeps_the_best():
    """The interrupt comes from a Python thread, which runs only if the search has let go of the GIL."""
    model = delegraph.compile(EXAMPLES / "fashion.json", target="ethos-u85-128")
    threading.Timer(1.5, _thread.interrupt_main).start()
    tuning = model.tune(min_sqnr=90, targets="all", seconds=600)
    assert tuning.state == "stopped" and tuning.points


def test_show_opens_the_window_or_says_how_to_get_it(digits, tmp_path, monkeypatch):
    monkeypatch.setenv("DELEGRAPH_WINDOW", str(tmp_path / "window"))
    with pytest.raises(delegraph.UsageError, match="dev package"):
        delegraph.show(digits)
    (tmp_path / "window").write_text('#!/bin/sh\nprintf %s "$1" > "$0.opened"\n')
    (tmp_path / "window").chmod(0o755)
    assert delegraph.show(digits).wait() == 0
    assert delegraph.compile((tmp_path / "window.opened").read_text()).explain().json == digits.explain().json
