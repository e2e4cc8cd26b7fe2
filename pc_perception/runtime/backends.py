"""Chooses a back end and loads a model on it."""

from pc_perception.errors import BackendError, ConfigError
from pc_perception.runtime.cpu.backend import CpuBackend
from pc_perception.runtime.executor import Executor
from pc_perception.runtime.model import Model

BACKENDS = ("auto", "cpu", "tensorrt")


def open_executor(model: Model, backend: str, threads: int, precision: str) -> Executor:
    """Load a model on the named back end."""
    if backend not in BACKENDS:
        raise ConfigError(f"unknown backend {backend!r}; choose from {', '.join(BACKENDS)}")
    if backend == "tensorrt" or precision != "fp32":
        raise BackendError("this release has no TensorRT back end")
    return Executor(model.plan, CpuBackend(threads))


def gpu_is_present() -> bool:
    """Whether TensorRT and pycuda are installed."""
    return False
