"""ExecuTorch's own runtime on a program with NPU delegates. An outside judge runs each payload in the NPU's place."""

import ctypes
import functools
import importlib
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.conformance.executorch_delegates import loaded_in_executorch, run_in_executorch
from tests.conformance.tosa_judge import run_on_bytes
from tests.conformance.vgf_judge import run_vgf

SIZE, ADDRESS = ctypes.c_size_t, ctypes.c_void_p
Handler = ctypes.CFUNCTYPE(ctypes.c_bool, ADDRESS, SIZE, SIZE, ctypes.POINTER(ADDRESS), ctypes.POINTER(SIZE))


class StandIn:
    """`npu(payload, tensors)` gets the bytes of the call's inputs and outputs, and gives those of its outputs."""

    def __init__(self):
        self.npu, self.calls, self.handler = None, 0, Handler(self.handle)
        importlib.import_module("executorch.runtime")
        root = Path(str(files("executorch") / "lib")).parent
        includes = root / "include", root / "include/executorch/runtime/core/portable_type/c10"
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder) / "stand_in.so"
            flags = "-std=c++17", "-shared", "-fPIC", "-DC10_USING_CUSTOM_GENERATED_MACROS"
            sources = Path(__file__).with_name("stand_in_backend.cpp"), root / "lib/libexecutorch.so"
            subprocess.run(["c++", *flags, *(f"-I{path}" for path in includes), *sources, "-o", library], check=True)
            self.library = ctypes.CDLL(library)
        self.library.standIn.restype = ctypes.c_bool
        assert self.library.standIn(self.handler)

    def handle(self, payload, size, count, addresses, sizes):
        tensors = [ctypes.string_at(addresses[i], sizes[i]) for i in range(count)]
        results = self.npu(ctypes.string_at(payload, size), tensors)
        for index, result in enumerate(results, count - len(results)):
            assert len(result) == sizes[index]
            ctypes.memmove(addresses[index], result, len(result))
        self.calls += 1
        return True


_stand_in = functools.cache(StandIn)


def run_with_npu(file, inputs, npu):
    """The outputs, and how many delegate calls it made."""
    stand_in = _stand_in()
    stand_in.npu, stand_in.calls = npu, 0
    return run_in_executorch(file, inputs), stand_in.calls


def calls_with_npu(file, calls, npu):
    """The outputs of each, from one loaded program."""
    _stand_in().npu = npu
    method = loaded_in_executorch(file)
    return [[output.numpy().copy() for output in method.execute(inputs)] for inputs in calls]


def ethos_partitions(folder):
    """By their commands and weights: the TOSA that Vela made them from, and Vela's other arrays."""
    partitions = {}
    for file in folder.glob("partition_*_vela.npz"):
        arrays = np.load(file)
        tosa = (folder / file.name.replace("_vela.npz", ".tosa")).read_bytes()
        partitions[arrays["cmd_data"].tobytes(), arrays["weight_data"].tobytes()] = tosa, arrays
    return partitions


def ethos_npu(folder):
    """No model of an Ethos-U can be had, so the reference model runs the TOSA that the payload was made from."""

    def npu(payload, tensors):
        (tosa,) = (tosa for key, (tosa, _) in ethos_partitions(folder).items() if all(part in payload for part in key))
        return run_on_bytes(tosa, tensors)

    return npu


def neutron_npu(payload, tensors):
    """For a file of `stand_in_for_converted`, whose microcode takes and gives the partition's tensors in reverse."""
    inputs, outputs, arguments = payload[:3]
    positions = payload[3 + inputs + outputs :][: inputs + outputs]
    interpreter = Interpreter(
        model_content=payload[payload.index(b"TFL3") - 4 :], experimental_op_resolver_type=OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    for detail, position in zip(interpreter.get_input_details()[::-1], positions[:inputs], strict=True):
        interpreter.set_tensor(
            detail["index"], np.frombuffer(tensors[position], detail["dtype"]).reshape(detail["shape"])
        )
    interpreter.invoke()
    assert len(tensors) == arguments + outputs
    results = dict(zip(positions[inputs:], interpreter.get_output_details()[::-1], strict=True))
    return [interpreter.get_tensor(results[position]["index"]).tobytes() for position in range(outputs)]


def vgf_npu(payload, tensors):
    return [result.tobytes() for result in run_vgf(payload, tensors)]


def recorded_etdump(file, inputs):
    """Runs the program once, and gives the path of its ETDump."""
    from executorch.runtime import Runtime

    program = Runtime.get().load_program(file, enable_etdump=True, debug_buffer_size=0)
    program.load_method("forward").execute(inputs)
    program.write_etdump_result_to_file(str(file.with_suffix(".etdp")), str(file.with_suffix(".bin")))
    return file.with_suffix(".etdp")
