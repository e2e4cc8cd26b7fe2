"""Chooses a back end and loads a model on it."""

import logging
from functools import cache
from importlib.util import find_spec

from pc_perception.errors import BackendError, ConfigError
from pc_perception.runtime.cpu.backend import CpuBackend
from pc_perception.runtime.executor import Executor
from pc_perception.runtime.gpu import libraries
from pc_perception.runtime.model import Model

BACKENDS = ("auto", "cpu", "tensorrt")
PRECISIONS = ("fp32", "fp16")
_logger = logging.getLogger(__name__)


def open_executor(model: Model, backend: str, threads: int, precision: str) -> Executor:
    """Only "auto" falls back to the CPU, whose stages are always fp32."""
    for name, value, known in (
        ("backend", backend, BACKENDS),
        ("precision", precision, PRECISIONS),
    ):
        if value not in known:
            raise ConfigError(f"unknown {name} {value!r}; choose from {', '.join(known)}")
    if backend == "cpu" and precision != "fp32":
        raise ConfigError(f"the CPU back end has no {precision}")
    if backend == "auto" and not any(map(find_spec, ("tensorrt", "pycuda"))):
        _say_once(logging.INFO, "TensorRT and pycuda are not installed")
    elif backend != "cpu":
        try:
            libraries.tensorrt()
            from pc_perception.runtime.gpu.loading import open_gpu

            return open_gpu(model, precision, threads)
        except BackendError as error:
            if backend == "tensorrt":
                raise
            _say_once(logging.WARNING, str(error))
    return Executor(model.plan, CpuBackend(threads))


def gpu_is_present() -> bool:
    """Whether TensorRT and pycuda are installed, which may not mean that they work."""
    return all(map(find_spec, ("tensorrt", "pycuda")))


@cache
def _say_once(level: int, reason: str) -> None:
    _logger.log(level, "using the CPU back end: %s", reason)
