"""Arm's emulation layer for Vulkan, on Mesa's software driver."""

import json
import os
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np

LAYERS = files("emulation_layer") / "deploy"
RUNNER = files("scenario_runner") / "binaries/bin/scenario-runner"
# The order of the layers matters.
ENVIRONMENT = {
    "VK_LAYER_PATH": ":".join(
        f"{LAYERS}/share/vulkan/explicit_layer.d/VkLayer_{name}.json" for name in ("Graph", "Tensor")
    ),
    "VK_INSTANCE_LAYERS": "VK_LAYER_ML_Graph_Emulation:VK_LAYER_ML_Tensor_Emulation",
    "VK_ICD_FILENAMES": ":".join(map(str, Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))),
    "LD_LIBRARY_PATH": f"{LAYERS}/lib",
}
TYPES = {"R32_SFLOAT": np.float32, "R8_SINT": np.int8, "R16_SINT": np.int16, "R32_SINT": np.int32, "R8_BOOL_ARM": bool}


def run_vgf(content, tensors):
    """Runs a file on the bytes of its inputs. Tensors past those are ignored."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "graph.vgf").write_bytes(content)
        dump = ["vgf_dump", "-i", folder / "graph.vgf", "--scenario-template"]
        scenario = json.loads(subprocess.run(dump, capture_output=True, check=True).stdout)
        declared = [resource["tensor"] for resource in scenario["resources"] if "tensor" in resource]
        for index, tensor in enumerate(declared):
            file = str(folder / f"{index}.npy")
            tensor["src" if "src" in tensor else "dst"] = file
            if "src" in tensor:
                dtype = TYPES[tensor["format"].removeprefix("VK_FORMAT_")]
                np.save(file, np.frombuffer(tensors[index], dtype).reshape(tensor["dims"]))
        (folder / "scenario.json").write_text(json.dumps(scenario))
        command = [RUNNER, "--scenario", folder / "scenario.json"]
        result = subprocess.run(
            command, cwd=folder, env=os.environ | ENVIRONMENT, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return [np.load(tensor["dst"]) for tensor in declared if "dst" in tensor]
