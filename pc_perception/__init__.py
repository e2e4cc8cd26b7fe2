"""Real-time semantic segmentation of LiDAR point clouds."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pc_perception.segmenter import Mount, Segmentation, Segmenter

__all__ = ["Mount", "Segmentation", "Segmenter"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # numba and ONNX Runtime take a second to import, which `--help` and launch files can skip.
    if name in __all__:
        from pc_perception import segmenter

        return getattr(segmenter, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
