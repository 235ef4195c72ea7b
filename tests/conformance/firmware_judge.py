"""Arm's prebuilt ExecuTorch firmware, on QEMU's Cortex-M55. With no NPU there, a debugger answers the driver."""

import functools
import socket
import struct
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.conformance.answers import CACHE
from tests.conformance.stand_in_runtime import ethos_partitions
from tests.conformance.tosa_judge import run_on_bytes

FIRMWARE = "lib/*/site-packages/mlia/resources/backends/applications/*sse-300-*-executorch-*/*.axf"
MODEL_AT, INPUTS_AT, OUTPUTS_AT = 0x90000000, 0x92000000, 0x93000000
# What these return, in place of touching the NPU.
STUBS = {
    "arm_ethosu_npu_init": 0,
    "ethosu_reserve_driver": 1,
    "ethosu_release_driver": 0,
    "ethosu_invoke_v3": 0,
    "hal_pmu_init": 0,
    "hal_pmu_reset": 0,
    "hal_pmu_get_counters": 0,
}
LINK, PROGRAM_COUNTER = 14, 15
METHOD, STEP = "_ZN10executorch7runtime6Method7executeEv", "_ZN10executorch7runtime6Method19execute_instructionEv"
# QEMU gives each instruction 32 ns, which this register counts at 32 MHz.
COUNTER_AT, TICKS_PER_INSTRUCTION = 0x49302018, 1.024
DEADLINE_SECONDS = 300


class Debugger:
    """As much of gdb's remote protocol as this needs."""

    CHUNK = 1024

    def __init__(self, connection):
        connection.settimeout(DEADLINE_SECONDS)
        self.stream = connection.makefile("rwb")

    def ask(self, question):
        self.stream.write(f"+${question}#{sum(question.encode()) % 256:02x}".encode())
        self.stream.flush()
        answer = bytearray()
        while answer[-3:-2] != b"#":
            answer += (byte := self.stream.read(1))
            assert byte, "QEMU has ended"
        return answer[answer.index(b"$") + 1 : -3].decode()

    def read(self, address, size):
        starts = range(0, size, self.CHUNK)
        return b"".join(bytes.fromhex(self.ask(f"m{address + at:x},{min(self.CHUNK, size - at):x}")) for at in starts)

    def write(self, address, data):
        for at in range(0, len(data), self.CHUNK):
            part = data[at : at + self.CHUNK]
            assert self.ask(f"M{address + at:x},{len(part):x}:{part.hex()}") == "OK"

    def resume(self):
        """The registers at the next breakpoint. The step leaves the last one."""
        self.ask("s")
        self.ask("c")
        return struct.unpack_from("<16I", bytes.fromhex(self.ask("g")))


@contextmanager
def _halted(firmware, program, log, flags):
    ours, theirs = socket.socketpair()
    command = [
        *("qemu-system-arm", "-M", "mps3-an547", "-display", "none", "-monitor", "none", "-semihosting", "-S"),
        *("-kernel", firmware, "-device", f"loader,file={program},addr={MODEL_AT:#x},force-raw=on"),
        *("-serial", f"file:{log}", "-chardev", f"socket,id=debugger,fd={theirs.fileno()}", "-gdb", "chardev:debugger"),
        *flags,
    ]
    with ours, subprocess.Popen(command, pass_fds=[theirs.fileno()], stderr=subprocess.DEVNULL) as qemu:
        theirs.close()
        try:
            yield Debugger(ours)
        finally:
            qemu.kill()


def _answer_driver(debugger, registers, partitions):
    """The driver gets the commands, and the addresses of the weights and of the scratch, which holds the tensors."""
    commands = debugger.read(registers[1], registers[2])
    weights_at, scratch_at = struct.unpack("<2Q", debugger.read(registers[3], 16))
    ((tosa, arrays),) = (
        found for key, found in partitions.items() if key == (commands, debugger.read(weights_at, len(key[1])))
    )
    sizes = arrays["input_shape"].prod(1) * arrays["input_elem_size"]
    inputs = [
        debugger.read(scratch_at + int(at), int(size)) for at, size in zip(arrays["input_offset"], sizes, strict=True)
    ]
    for at, result in zip(arrays["output_offset"], run_on_bytes(tosa, inputs), strict=True):
        debugger.write(scratch_at + int(at), result)


@functools.cache
def _firmware():
    (firmware,) = CACHE.with_name("firmware").glob(FIRMWARE)
    listed = subprocess.run(["nm", "--defined-only", firmware], capture_output=True, text=True, check=True).stdout
    return firmware, {line.split()[-1]: int(line.split()[0], 16) & ~1 for line in listed.splitlines()}


@contextmanager
def _running(program, inputs, stop, flags=()):
    """Gives the debugger, and the registers at each breakpoint until the inference is over. `stop` is one of those."""
    firmware, symbols = _firmware()
    ends = [symbols[name] for name in ("platform_release", "abort", "HardFault_Handler")]

    def stops():
        while (registers := debugger.resume())[PROGRAM_COUNTER] not in ends:
            yield registers
        printed = Path(log.name).read_text(errors="replace")
        assert registers[PROGRAM_COUNTER] == ends[0] and "Inference completed" in printed, printed[-1500:]

    with tempfile.NamedTemporaryFile("r") as log, _halted(firmware, program, log.name, flags) as debugger:
        for name, result in STUBS.items():
            # movs r0, #result; bx lr
            debugger.write(symbols[name], struct.pack("<2H", 0x2000 | result, 0x4770))
        debugger.write(INPUTS_AT, b"".join(array.tobytes() for array in inputs))
        for address in symbols[stop], *ends:
            debugger.ask(f"Z0,{address:x},2")
        yield debugger, stops()


def run_firmware(folder, inputs, output_bytes):
    """Runs the folder's model.pte. Gives its outputs' bytes one after another, and how often it called the NPU."""
    partitions, calls = ethos_partitions(folder), 0
    with _running(folder / "model.pte", inputs, "ethosu_invoke_v3") as (debugger, stops):
        for registers in stops:
            _answer_driver(debugger, registers, partitions)
            calls += 1
        return debugger.read(OUTPUTS_AT, output_bytes), calls


def count_instructions(program, inputs):
    """For each step of a .pte. The NPU's driver returns at once, and leaves its outputs as they were."""
    ticks = []
    with _running(program, inputs, METHOD, ["-icount", "shift=5,sleep=off"]) as (debugger, stops):
        # At the first stop QEMU moves its clock on to the next timer, so no step may start there.
        next(stops)
        debugger.ask(f"Z0,{_firmware()[1][STEP]:x},2")
        for registers in stops:
            if not ticks:
                debugger.ask(f"Z0,{registers[LINK] & ~1:x},2")
            ticks += struct.unpack("<I", debugger.read(COUNTER_AT, 4))
    steps = zip(ticks[::2], ticks[1::2], strict=True)
    return [round((end - start) % 2**32 / TICKS_PER_INSTRUCTION) for start, end in steps]
