"""The TOSA reference model."""

import json
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

import ml_dtypes
import numpy as np
import tosa_reference_model
from tosa.TosaGraph import TosaGraph

SCHEMA = files("executorch") / "backends/arm/tosa/schemas/tosa_1.0.fbs"
FLOATS = {"FP32": np.float32, "FP16": np.float16, "BF16": ml_dtypes.bfloat16}
NUMPY_TYPES = {1: np.bool_, 3: np.int8, 4: np.int16, 5: np.int32, 7: np.float32, 8: np.float16, 9: ml_dtypes.bfloat16}
SUMS = {"CONV2D", "DEPTHWISE_CONV2D", "TRANSPOSE_CONV2D", "MATMUL", "AVG_POOL2D", "REDUCE_SUM"}
FUNCTIONS = {"SIGMOID", "TANH", "ERF", "EXP", "LOG", "RSQRT", "RECIPROCAL", "SIN", "COS"}


def run_reference(artifact, inputs):
    """Checks the file against the 8K level, and runs it on `inputs`. Inputs and outputs go by name."""
    block = TosaGraph.GetRootAs(artifact).Regions(0).Blocks(0)
    tensors = {t.Name(): t for t in map(block.Tensors, range(block.TensorsLength()))}

    def given(tensor):
        array = np.ascontiguousarray(inputs[tensor.Name().decode()], NUMPY_TYPES[tensor.Type()])
        return array.view(np.uint16) if array.dtype == ml_dtypes.bfloat16 else array

    arrays = [given(tensors[block.Inputs(i)]) for i in range(block.InputsLength())]
    results, status = tosa_reference_model.run(artifact, arrays, tosa_level="EIGHTK")
    assert status == tosa_reference_model.GraphStatus.TOSA_VALID
    outputs = [tensors[block.Outputs(i)] for i in range(block.OutputsLength())]
    return {
        tensor.Name().decode(): result.view(NUMPY_TYPES[tensor.Type()]).reshape(
            [*map(tensor.Shape, range(tensor.ShapeLength()))]
        )
        for tensor, result in zip(outputs, results, strict=True)
    }


def run_on_bytes(artifact, tensors):
    """The same, with inputs and outputs as bytes in the file's order. Tensors past its inputs are ignored."""
    block = TosaGraph.GetRootAs(artifact).Regions(0).Blocks(0)
    declared = {t.Name(): t for t in map(block.Tensors, range(block.TensorsLength()))}
    inputs = {}
    for name, data in zip(map(block.Inputs, range(block.InputsLength())), tensors, strict=False):
        shape = [*map(declared[name].Shape, range(declared[name].ShapeLength()))]
        inputs[name.decode()] = np.frombuffer(data, NUMPY_TYPES[declared[name].Type()]).reshape(shape)
    return [result.tobytes() for result in run_reference(artifact, inputs).values()]


class _CutApart:
    """A file rewired so that each operator takes graph inputs, and gives a graph output whose name ends in `'`."""

    def __init__(self, artifact, folder):
        self.folder = folder
        (folder / "g.tosa").write_bytes(artifact)
        subprocess.run(["flatc", "--json", "--strict-json", SCHEMA, "--", "g.tosa"], cwd=folder, check=True)
        self.graph = json.loads((folder / "g.json").read_text())
        self.block = block = self.graph["regions"][0]["blocks"][0]
        self.tensors = {tensor["name"]: tensor for tensor in block["tensors"]}
        self.operators = [op for op in block["operators"] if not op["op"].startswith("CONST")]
        used = {name for op in self.operators for name in op["inputs"]}
        block["outputs"] = []
        for op in self.operators:
            (name,) = op["outputs"]
            op["outputs"] = [name + "'"]
            block["outputs"].append(name + "'")
            block["tensors"].append(self.tensors[name] | {"name": name + "'"})
            if name in used:
                block["inputs"].append(name)
            else:
                block["tensors"].remove(self.tensors[name])

    def drop_signs_of_constants(self):
        for tensor in self.tensors.values():
            if tensor["type"] in FLOATS and "data" in tensor:
                tensor["data"] = list(np.abs(np.frombuffer(bytes(tensor["data"]), FLOATS[tensor["type"]])).tobytes())

    def run_in_fp64(self, inputs):
        """Through the command line, because the Python binding cannot return fp64."""
        (self.folder / "g.json").write_text(json.dumps(self.graph))
        subprocess.run(["flatc", "--binary", SCHEMA, "g.json"], cwd=self.folder, check=True)
        names = {side: self.block[key] for side, key in (("ifm", "inputs"), ("ofm", "outputs"))}
        test = {"tosa_file": "g.tosa"}
        for side in names:
            test |= {f"{side}_name": names[side], f"{side}_file": [f"{side}{i}.npy" for i in range(len(names[side]))]}
        for name, file in zip(names["ifm"], test["ifm_file"], strict=True):
            np.save(self.folder / file, inputs[name].astype(FLOATS.get(self.tensors[name]["type"], inputs[name].dtype)))
        (self.folder / "test.json").write_text(json.dumps(test))
        command = ["tosa_reference_model", "--test_desc", self.folder / "test.json", "--precise_mode", "1"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return {name: np.load(self.folder / file) for name, file in zip(names["ofm"], test["ofm_file"], strict=True)}

    def terms_in_sum(self, op):
        first, second = (self.tensors[name].get("shape", []) for name in (op["inputs"] * 2)[:2])
        match op["op"]:
            case "AVG_POOL2D":
                return np.prod(op["attribute"]["kernel"])
            case "REDUCE_SUM":
                return first[op["attribute"].get("axis", 0)]
            case "MATMUL":
                return first[2]
        return np.prod(second[:2] if op["op"] == "DEPTHWISE_CONV2D" else second[1:])


def float_error_ratios(artifact, ours):
    """For each float operator, run on our own inputs to it: our largest error against fp64, over what is allowed.

    Functions get 1 ulp, and all else half an ulp; the reference model's own conformance tests allow each at least that.
    A sum of n terms also gets n + 1 roundings of its fp32 accumulator, on the sum of the terms' magnitudes.
    """
    with tempfile.TemporaryDirectory() as folder:
        cut = _CutApart(artifact, Path(folder))
        exact = cut.run_in_fp64(ours)
        cut.drop_signs_of_constants()
        magnitudes = cut.run_in_fp64({name: np.abs(array) for name, array in ours.items()})
    ratios = {}
    for op in cut.operators:
        (key,) = op["outputs"]
        name = key[:-1]
        reference = exact[key].reshape(ours[name].shape)
        if cut.tensors[name]["type"] not in FLOATS:
            ratios[name] = 0 if np.array_equal(reference, ours[name]) else np.inf
            continue
        info = ml_dtypes.finfo(FLOATS[cut.tensors[name]["type"]])
        ulp = 2.0 ** (np.floor(np.log2(np.maximum(np.abs(reference), float(info.tiny)))) - info.nmant)
        allowed = ulp * (1 if op["op"] in FUNCTIONS else 0.5)
        if op["op"] in SUMS:
            allowed = allowed + (cut.terms_in_sum(op) + 1) * 2.0**-24 * magnitudes[key].reshape(reference.shape)
        ratios[name] = np.max(np.abs(ours[name].astype(np.float64) - reference) / allowed)
    return ratios
