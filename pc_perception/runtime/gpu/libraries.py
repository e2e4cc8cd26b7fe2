"""Imports NVIDIA's libraries, or says what is missing and how to get it."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import Any

from pc_perception.errors import BackendError

_OLDEST_TENSORRT = (10, 3)
_ADVICE = {
    "tensorrt": "on a Jetson, `sudo apt install nvidia-jetpack` and use a venv made with "
    "--system-site-packages; elsewhere, `pip install tensorrt`",
    "pycuda.driver": "it needs NVIDIA's driver, and `pip install pycuda` with nvcc on the PATH",
}


def require(*names: str) -> list[Any]:
    """The modules. One error names all that are missing."""
    modules, faults = [], []
    for name in names:
        try:
            modules.append(import_module(name))
        except (ImportError, OSError) as error:
            faults.append(f"{name.partition('.')[0]} cannot be imported ({error}): {_ADVICE[name]}")
    if faults:
        raise BackendError("; ".join(faults))
    return modules


def tensorrt() -> Any:
    """The module, if its version is one that we serve."""
    trt = require("tensorrt", "pycuda.driver")[0]
    if tuple(map(int, trt.__version__.split(".")[:2])) < _OLDEST_TENSORRT:
        raise BackendError(
            f"TensorRT {trt.__version__} is too old: 10.3 (JetPack 6.1) or later is needed"
        )
    return trt


@cache
def primary_context() -> tuple[Any, Any, Any]:
    """pycuda's driver module, the first GPU, and its primary context, which TensorRT uses too.

    The context is kept for the life of the process: pycuda leaves one pushed when it releases it.
    """
    (cuda,) = require("pycuda.driver")
    try:
        cuda.init()
        gpu = cuda.Device(0)
        # At exit pycuda detaches the main thread's contexts, which a primary one does not allow.
        with ThreadPoolExecutor(1) as other_thread:
            return cuda, gpu, other_thread.submit(gpu.retain_primary_context).result()
    except cuda.Error as error:
        advice = (
            "check the driver, and on a Jetson that this user is in the `video` and `render` groups"
        )
        raise BackendError(f"CUDA finds no usable GPU ({error}): {advice}") from error
