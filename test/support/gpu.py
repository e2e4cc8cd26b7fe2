"""Uses the real driver and TensorRT where they work, and stand-ins for whichever does not."""

import ctypes
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

from pc_perception.runtime.gpu.source import signatures, source

STAND_INS = Path(__file__).parents[1] / "gpu" / "stand_ins"
CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))


def has_real_gpu():
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


def undefined_symbols(library, pattern):
    listed = subprocess.run(["nm", "-D", "-u", library], capture_output=True, text=True, check=True)
    return re.findall(rf" U ({pattern})$", listed.stdout, re.MULTILINE)


def build_driver(folder, *flags, kernels=None):
    """Compile libcuda.so.1 into the folder. What the stand-in lacks returns "not supported"."""
    (folder / "kernels.cu").write_text(kernels or source())
    (extension,) = Path(importlib.util.find_spec("pycuda").origin).parent.glob("_driver*.so")
    missing = [
        f"__attribute__((weak)) int {name}() {{ return 801; }}"
        for name in undefined_symbols(extension, r"cu[A-Z]\w+")
    ]
    (folder / "missing.c").write_text("\n".join(missing))
    names = " ".join(f"KERNEL({name})" for name in signatures())
    command = [
        "g++",
        "-O1",
        "-g",
        "-shared",
        "-fPIC",
        "-fno-strict-aliasing",
        "-Wl,-soname,libcuda.so.1",
        *flags,
    ]
    command += [f"-DKERNELS={names}", f"-I{folder}", f"-I{STAND_INS}", f"-I{CUDA}/include"]
    command.append(STAND_INS / "driver.cpp")
    subprocess.run(
        [*command, "-x", "c", folder / "missing.c", "-o", folder / "libcuda.so.1"], check=True
    )
    return folder / "libcuda.so.1"


def load_driver(library):
    return ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)


def stand_in_environment(library, **more):
    """For a child process."""
    libraries = os.pathsep.join(
        filter(None, [str(library.parent), os.environ.get("LD_LIBRARY_PATH")])
    )
    paths = os.pathsep.join(map(str, (STAND_INS, STAND_INS.parents[1])))
    return (
        os.environ
        | {"LD_LIBRARY_PATH": libraries, "LD_PRELOAD": str(library), "PYTHONPATH": paths}
        | more
    )
