"""JetPack 6's Python under QEMU, as an AGX Orin in its 30 W mode: 8 of 12 cores are online."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.aarch64
ROOT = Path(__file__).parents[2]
ONLINE, CORES = 8, 12
CORTEX_A78AE = """processor\t: {}
BogoMIPS\t: 62.50
Features\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd42
CPU revision\t: 1

"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs the board's Python, and returns what it prints."""
    board = Path(os.environ["AARCH64_BOARD"])
    sysroot = board / "python" / "aarch64-conda-linux-gnu" / "sysroot"
    tools = tmp_path_factory.mktemp("tools")
    files = {
        sysroot / "proc/cpuinfo": "".join(map(CORTEX_A78AE.format, range(ONLINE))),
        sysroot / "sys/devices/system/cpu/possible": f"0-{CORES - 1}\n",
        sysroot / "sys/devices/system/cpu/present": f"0-{CORES - 1}\n",
        sysroot / "sys/devices/system/cpu/online": f"0-{ONLINE - 1}\n",
        sysroot / "sys/devices/system/cpu/kernel_max": "255\n",
        tools / "nvpmodel": "#!/bin/sh\necho 'NV Power Mode: MODE_30W'\necho 2\n",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tools / "nvpmodel").chmod(0o755)
    environment = {
        "PATH": f"{tools}:{os.environ['PATH']}",
        "PYTHONPATH": f"{ROOT}:{board / 'packages'}",
        "LD_LIBRARY_PATH": board / "python" / "lib",
        "NUMBA_CACHE_DIR": board / "kernels",
        "OPENBLAS_NUM_THREADS": "1",
    }
    emulator = ["qemu-aarch64-static", "-cpu", "cortex-a76", "-L", sysroot]

    def run(*arguments):
        command = [*emulator, board / "python" / "bin" / "python3.10", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_onnx_runtime_imports(python):
    script = "import onnxruntime, numpy, platform; print(platform.machine(), numpy.__version__)"
    assert python("-c", script).startswith("aarch64 1.26.")


def test_it_labels_a_scan_as_this_machine_does(python, plain, labels, tmp_path):
    plain.tofile(tmp_path / "scan.bin")
    python("-m", "pc_perception", "segment", tmp_path / "scan.bin", "-o", tmp_path / "scan.label")
    assert np.mean(np.fromfile(tmp_path / "scan.label", np.uint32) == labels) > 0.9995


def test_doctor(python):
    report = python("-m", "pc_perception", "doctor")
    for line in ("aarch64", "power mode           MODE_30W", "cpu back end         works"):
        assert line in report
