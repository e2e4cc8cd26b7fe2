"""Where the shipped files are.

`share/` links to the repository's top-level folders, and packaging copies what the links point to,
so one path holds in a checkout, a wheel and a colcon install.
"""

from pathlib import Path

SHARE = Path(__file__).parent / "share"
CONFIG = SHARE / "config"
MODELS = SHARE / "models"
DEFAULT_MODEL = MODELS / "street.onnx"
