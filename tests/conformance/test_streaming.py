"""Models with state, over consecutive calls: against PyTorch, and in ExecuTorch's runtime."""

import copy
import json
import subprocess
import wave

import numpy as np
import pytest
import torch
from torch import nn

from tests.conformance.harness import CLI, arrays_in, cli, flatten, outcome_of, relative_error, sqnr
from tests.conformance.stand_in_runtime import calls_with_npu, ethos_npu
from tests.conformance.streaming_models import HOP, RATE, Denoiser, speech_like, wake_word
from tests.conformance.test_arm import U85

quick = pytest.mark.quick
CALLS = 100
WIDE_U85 = "--target", U85, "--set", "activations=int16"
STREAMING = {"wake_word": wake_word, "denoiser": Denoiser}


def saved(folder, model, *inputs):
    with torch.no_grad():
        torch.export.save(torch.export.export(copy.deepcopy(model).eval(), inputs), folder / "model.pt2")
    return folder / "model.pt2"


def write_wav(path, sound, rate=RATE, channels=1):
    """Gives what a reader will find."""
    codes = (sound * 32767).round().to(torch.int16)
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(codes.numpy().tobytes())
    return codes / 32768


def in_pytorch(model, *stacks):
    with torch.no_grad():
        calls = [[array.copy() for array in flatten(model(*inputs))] for inputs in zip(*stacks, strict=True)]
    return [np.stack(each) for each in zip(*calls, strict=True)]


def over_calls(command, model, samples, *flags):
    cli(command, model, "--sequence", "--input", samples, "--output", model.with_name("out.npz"), *flags)
    return arrays_in(model.with_name("out.npz"))


def assert_each_call_matches(ours, theirs):
    for found, expected in zip(ours, theirs, strict=True):
        assert max(relative_error(*pair) for pair in zip(found, expected, strict=True)) <= 1e-4


@quick
@pytest.mark.parametrize("name", STREAMING)
def test_it_follows_pytorch_for_100_calls_and_the_runtime_agrees(name, tmp_path, record_property):
    torch.manual_seed(0)
    model, sound = STREAMING[name](), tmp_path / "sound.wav"
    write_wav(tmp_path / "calibration.wav", speech_like(3, seed=1))
    frames = write_wav(sound, speech_like(1, seed=2)[: CALLS * HOP]).view(CALLS, 1, HOP)
    file = saved(tmp_path, model, frames[0])
    expected = in_pytorch(model, frames)
    assert_each_call_matches(over_calls("run", file, sound), expected)

    recipe = *WIDE_U85, "--calibration", tmp_path / "calibration.wav"
    (simulated,) = over_calls("simulate", file, sound, *recipe)
    last = sqnr([[expected[0][-1]]], [[simulated[-1]]])
    record_property("the last call", f"{last:.1f} dB")
    assert last > 25
    cli("compile", file, "--sequence", *recipe, "--out", tmp_path / "out", "--vendor", "require", "--pte")
    theirs = calls_with_npu(tmp_path / "out/model.pte", [[frame] for frame in frames], ethos_npu(tmp_path / "out"))
    np.testing.assert_array_equal(np.stack([outputs[0] for outputs in theirs]), simulated)


def peak_kib(*arguments):
    """Through a small parent, since a child's peak starts at its parent's size."""
    timed = subprocess.run(["time", "-f", "%M", CLI, *map(str, arguments)], capture_output=True, text=True, check=True)
    return int(timed.stderr.split()[-1])


@pytest.mark.parametrize("command", ["run", "simulate", "evaluate"])
def test_memory_does_not_grow_with_the_sequence(command, tmp_path, record_property):
    file, sound = saved(tmp_path, Denoiser(), torch.zeros(1, HOP)), tmp_path / "sound.wav"
    flags = ["--evaluation", sound] if command == "evaluate" else ["--input", sound, "--output", tmp_path / "out.npz"]
    flags += [] if command == "run" else [*WIDE_U85, "--calibration", sound, "--cure", "none"]
    peaks = []
    for seconds in 8, 160:
        write_wav(sound, speech_like(seconds, seed=1))
        peaks.append(peak_kib(command, file, "--sequence", *flags))
    record_property("KiB for 1,000 and 20,000 calls", peaks)
    # The longer one's samples alone would take 10 MiB.
    assert peaks[1] - peaks[0] < 4096


def test_a_language_model_decodes_with_its_cache(tmp_path, record_property):
    from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    cache = GenerationConfig(
        use_cache=True, cache_implementation="static", cache_config={"batch_size": 1, "max_cache_len": 128}
    )
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, generation_config=cache).eval()
    text = "A small processor listens all day, and wakes the large one when it hears its name. " * 8
    tokens = AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids[0, :CALLS].view(CALLS, 1, 1)
    positions = torch.arange(CALLS).view(CALLS, 1)

    class Step(nn.Module):
        def __init__(self):
            super().__init__()
            self.decoder = TorchExportableModuleWithStaticCache(model)

        def forward(self, token, position):
            return self.decoder(input_ids=token, cache_position=position)

    with torch.no_grad():
        torch.export.save(torch.export.export(Step(), (tokens[0], positions[0]), strict=False), tmp_path / "model.pt2")
        expected = model(tokens.view(1, CALLS), use_cache=False).logits.view(CALLS, 1, 1, -1).numpy()
    np.savez(tmp_path / "calls.npz", tokens, positions)
    ours = over_calls("run", tmp_path / "model.pt2", tmp_path / "calls.npz")
    record_property("worst error", f"{max(map(relative_error, ours[0], expected)):.1e}")
    assert_each_call_matches(ours, [expected])


class Cell(nn.Module):
    def __init__(self, writes):
        super().__init__()
        torch.manual_seed(0)
        self.cell, self.writes = nn.GRUCell(8, 6), writes

    def forward(self, x, h):
        new = self.cell(x, h)
        return h.copy_(new) * 2 if self.writes else (new * 2, new)


@quick
@pytest.mark.parametrize("writes", [False, True])
def test_an_input_is_state_if_it_is_written_or_fed_back(writes, tmp_path):
    model, calls, state = Cell(writes), torch.randn(20, 1, 8), torch.zeros(1, 6)
    file = saved(tmp_path, model, calls[0], state.clone())
    np.savez(tmp_path / "calls.npz", calls, *([torch.zeros(20, 1, 6)] if writes else []))
    with torch.no_grad():
        expected = np.stack([(state := model.cell(x, state)) * 2 for x in calls])
    flags = [] if writes else ["--feed-back", "output_1=h"]
    assert_each_call_matches(over_calls("run", file, tmp_path / "calls.npz", *flags)[:1], [expected])
    recipe = *flags, *WIDE_U85, "--calibration", tmp_path / "calls.npz"
    assert sqnr([[expected]], [over_calls("simulate", file, tmp_path / "calls.npz", *recipe)[:1]]) > 30
    assert json.loads(cli("evaluate", file, "--sequence", *recipe, "--json"))["over_time"]


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.key = nn.Linear(4, 4)
        self.register_buffer("keys", torch.zeros(1, 12, 4))

    def forward(self, x, position):
        self.keys.index_copy_(1, position, self.key(x))
        return x @ self.keys.mT


@quick
def test_a_cache_is_written_on_the_npu(tmp_path):
    model, calls = Cache(), (torch.randn(12, 1, 1, 4), torch.arange(12).view(12, 1))
    file, samples = saved(tmp_path, model, calls[0][0], calls[1][0]), tmp_path / "calls.npz"
    np.savez(samples, *calls)
    expected = in_pytorch(model, *calls)
    assert_each_call_matches(over_calls("run", file, samples), expected)
    recipe = "--target", U85, "--calibration", samples
    assert sqnr([expected], [over_calls("simulate", file, samples, *recipe)]) > 25
    assert "index_put" not in str(json.loads(cli("explain", file, *recipe, "--json"))["cpu"])


@quick
@pytest.mark.parametrize(("form", "named"), [({"rate": 44_100}, "44100 Hz"), ({"channels": 2}, "2 channels")])
def test_a_sound_of_another_form_is_named(form, named, tmp_path):
    write_wav(tmp_path / "sound.wav", speech_like(0.1, seed=0), **form)
    file = saved(tmp_path, wake_word(), torch.zeros(1, HOP))
    outcome = outcome_of("run", file, "--sequence", "--input", tmp_path / "sound.wav", "--output", tmp_path / "out.npz")
    assert outcome.returncode == 1 and named in outcome.stderr
