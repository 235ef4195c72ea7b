"""The benchmarks' models. Each is written once, into the cache."""

import json
import zipfile

import numpy as np
import timm
import torch
import transformers
from torch import nn

from tests.conformance.answers import CACHE
from tests.conformance.models import MODELS, PRETRAINED, torchvision_model
from tools.torch_models import save, settle

IMAGE = [(1, 3, 224, 224)]


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(8, 8, 3, padding=1), nn.Conv2d(8, 8, 1)

    def forward(self, x):
        return torch.tanh(self.second(torch.relu(self.first(x))) + x)


class WhisperEncoder(nn.Module):
    """Of all 30 seconds, so that each layer's attention scores take 54 MB."""

    def __init__(self):
        super().__init__()
        self.encoder = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder

    def forward(self, frames):
        return self.encoder(frames).last_hidden_state


BUILDERS = MODELS | {
    "densenet121": (lambda: torchvision_model("densenet121"), IMAGE),
    "deit_tiny": (lambda: timm.create_model("deit_tiny_patch16_224"), IMAGE),
    "whisper_tiny": (WhisperEncoder, [(1, 80, 3000)]),
    "residual": (Residual, [(1, 8, 8, 8)]),
    "gigabyte": (lambda: nn.Sequential(*(nn.Linear(4096, 4096) for _ in range(15))), [(1, 4096)]),
}


def module_of(name):
    build, shapes = BUILDERS[name]
    torch.manual_seed(0)
    return build().eval() if name in PRETRAINED else settle(build(), shapes)


def folder_of(name):
    """It holds model.pt2, and four samples in samples.npy."""
    folder = CACHE.with_name("bench") / name
    if not (folder / "samples.npy").exists():
        module, samples = module_of(name), torch.randn(4, *BUILDERS[name][1][0])
        save(torch.export.export(module, (samples[0].clone(),), strict=True), folder / "model.pt2")
        np.save(folder / "samples.npy", samples.numpy())
    return folder


def chain_of(ops):
    """The residual block, repeated with weights of its own. PyTorch would take many minutes to export this many ops."""
    path = folder_of("residual") / f"chain_{ops}.pt2"
    if path.exists():
        return path
    with zipfile.ZipFile(path.with_name("model.pt2")) as block:
        members = {name: block.read(name) for name in block.namelist()}
    program, index = (
        json.loads(members[f"model/{name}"]) for name in ("models/model.json", "data/weights/model_weights_config.json")
    )
    graph, signature = program["graph_module"]["graph"], program["graph_module"]["signature"]
    names, last = list(graph["tensor_values"]), graph["outputs"][0]["as_tensor"]["name"]
    block = json.dumps([graph["nodes"], graph["tensor_values"], signature["input_specs"][:-1], index["config"]])
    weights = {name: entry["path_name"] for name, entry in index["config"].items()}
    graph["nodes"], graph["inputs"], index["config"] = [], graph["inputs"][-1:], {}
    signature["input_specs"] = signature["input_specs"][-1:]

    for number in range(ops // len(json.loads(block)[0])):
        text = block
        for name in [*names, *weights, *weights.values()]:
            renamed = f"{name}_{number}" if name != "x" else f"{last}_{number - 1}" if number else name
            text = text.replace(f'"{name}"', f'"{renamed}"')
        nodes, tensors, specs, config = json.loads(text)
        graph["nodes"] += nodes
        graph["tensor_values"] |= tensors
        signature["input_specs"] += specs
        index["config"] |= config
        for member in weights.values():
            members[f"model/data/weights/{member}_{number}"] = members[f"model/data/weights/{member}"]
    signature["output_specs"][0]["user_output"]["arg"]["as_tensor"]["name"] = f"{last}_{number}"

    members["model/models/model.json"] = json.dumps(program)
    members["model/data/weights/model_weights_config.json"] = json.dumps(index)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path
