"""The paper's ablation switches. The defaults are the whole diffConv."""

from typing import Literal

from pydantic import Field

from pc_perception.settings import Settings


class Switches(Settings):
    """Lengths are factors on the network's own: those of `street`, or of the paper."""

    laplacian: bool = True
    dilation: Literal["squared", "linear", "exponential", "none"] = "squared"
    bandwidth: float = Field(default=1.0, ge=0.01, le=100)
    radius: float = Field(default=1.0, ge=0.01, le=10)
    weighting: Literal["attention", "isotropic", "spatial", "feature", "inverse_density"] = (
        "attention"
    )
    balanced: bool = True
    grouping: Literal["ball", "knn"] = "ball"
    neighbours: int = Field(default=20, ge=1, le=2048)

    def changed(self, *names: str) -> list[str]:
        """Those of the named switches that are not at their defaults."""
        return [name for name in names if getattr(self, name) != getattr(WHOLE, name)]


WHOLE = Switches()
GROUPING = ("dilation", "bandwidth", "radius", "grouping")
WEIGHTING = ("weighting", "balanced")
