"""Names the hardware, for benchmarks and bug reports."""

import platform
import re
from pathlib import Path

from pc_perception.runtime.host.workspace import available_cores


def processor() -> str:
    """The board or processor, and the cores at hand."""
    board, cpu = Path("/proc/device-tree/model"), Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    name = board.read_text().strip("\0") if board.exists() else found[1] if found else "unknown"
    return f"{name}, {platform.machine()}, {available_cores()} cores"
