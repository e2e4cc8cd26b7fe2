"""Names the hardware, for benchmarks and bug reports."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from pc_perception.runtime.host.workspace import available_cores


def processor() -> str:
    """The board or processor, and the cores at hand."""
    board, cpu = Path("/proc/device-tree/model"), Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    name = board.read_text().strip("\0") if board.exists() else found[1] if found else "unknown"
    return f"{name}, {platform.machine()}, {available_cores()} cores"


def power_mode() -> str | None:
    """A Jetson's, as `nvpmodel` names it. It sets the clocks, and which cores are online."""
    tool = shutil.which("nvpmodel", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
    if tool is None:
        return None
    answer = subprocess.run([tool, "-q"], capture_output=True, text=True, check=False).stdout
    found = re.search(r"Power Mode: *(.+)", answer)
    return found[1] if found else "unknown"
