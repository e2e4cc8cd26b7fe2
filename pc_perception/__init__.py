"""Real-time semantic segmentation of LiDAR point clouds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pc_perception.pipeline import Frame, Pipeline
    from pc_perception.segmenter import Mount, Segmentation, Segmenter

__all__ = ["Frame", "Mount", "Pipeline", "Segmentation", "Segmenter"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # numba and ONNX Runtime take a second to import, which `--help` and launch files can skip.
    if name in __all__:
        module = "pipeline" if name in ("Frame", "Pipeline") else "segmenter"
        return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
