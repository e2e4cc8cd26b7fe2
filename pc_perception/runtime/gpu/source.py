"""The CUDA source: its constants, its signatures, and compiling it. Needs no GPU."""

import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from pc_perception.arrays import ceil_div
from pc_perception.cloud import encoding, validity
from pc_perception.errors import BackendError
from pc_perception.resources import SHARE
from pc_perception.runtime import geometry
from pc_perception.runtime.gpu.job import JOB, Form
from pc_perception.runtime.host import block_keys, moments

BLOCK_BYTES = 272
ROW_STRIDE = ceil_div(geometry.MAX_NEIGHBOURS, 32) * 32
_MOMENTS = ("X", "Y", "Z", "COUNT", "XY_SQUARED", "Z_SQUARED", "RANK", "RANKED")
_FROM_ENCODING = ("BLOCK_BITS", "INVALID", "NO_INTENSITY", "INVALID_LABEL", "RANK_BINS")


@cache
def source() -> str:
    """All kernels as one translation unit, after the constants that they share with Python."""
    constants = {name: value for name, value in vars(geometry).items() if name.isupper()}
    constants |= {name: getattr(encoding, name) for name in _FROM_ENCODING}
    constants |= {f"MOMENT_{name}": getattr(moments, name) for name in _MOMENTS}
    constants |= {f"FORM_{form.name}": form.value for form in Form}
    constants |= {
        "FARTHEST_UNITS": int(encoding.FARTHEST_UNITS),
        "LEAST_PILE": validity.LEAST_PILE,
        "MOST_PILES": validity.MOST_PILES,
        "JOB_BYTES": JOB.itemsize,
        "KEY_BITS": block_keys.KEY_BITS,
        "BLOCK_BYTES": BLOCK_BYTES,
        "ROW_STRIDE": ROW_STRIDE,
    }
    scales = (f"{scale * encoding.UNITS_PER_M}f" for scale in constants.pop("FLOOR_SCALES_M"))
    lines = [
        f"#define {name} ({value}{'f' * isinstance(value, float)})"
        for name, value in constants.items()
    ]
    lines.append(f"#define FLOOR_SCALES {', '.join(scales)}")
    for path in (SHARE / "kernels" / "tiles.cuh", *sorted((SHARE / "kernels").glob("*.cu"))):
        text = re.sub(r'#pragma once|#include "tiles.cuh"', "", path.read_text(encoding="utf-8"))
        lines += [f'#line 1 "{path.name}"', text]
    return "\n".join(lines)


@cache
def tiles_fields() -> list[tuple[str, int | None]]:
    """The pointers of `struct Tiles` in order: each one's name, and its level if it has one."""
    body = source().partition("struct Tiles {")[2].partition("};")[0]
    fields: list[tuple[str, int | None]] = []
    for name, length in re.findall(r"\* (\w+)(?:\[(\d+)\])?;", body):
        fields += [(name, level) for level in (range(int(length)) if length else [None])]
    return fields


@cache
def signatures() -> dict[str, list[str]]:
    """Each kernel's parameters, as `struct` formats."""
    formats = {"TILES": [f"{8 * len(tiles_fields())}s"], "Tensor": ["P", "q"], "int": ["i"]}
    return {
        name: [
            each
            for part in parameters.split(",")
            for each in (["P"] if "*" in part else formats[part.split()[0]])
        ]
        for name, parameters in re.findall(r"__global__ void (\w+)\((.*?)\)", source(), re.DOTALL)
    }


def find_nvcc() -> str:
    """A service's PATH does not have it, so the CUDA root comes first."""
    roots = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT")]
    folders = [f"{root}/bin" for root in (*roots, "/usr/local/cuda") if root]
    found = shutil.which("nvcc", path=os.pathsep.join([*folders, os.environ.get("PATH", "")]))
    if found is None:
        raise BackendError(
            "nvcc is missing: install the CUDA toolkit (on a Jetson, `sudo apt install "
            "nvidia-jetpack`), or set CUDA_HOME"
        )
    return found


def compile_kernels(architecture: str, *flags: str) -> bytes:
    """A cubin for an architecture such as "sm_87"."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cu").write_text(source(), encoding="utf-8")
        command = [
            find_nvcc(),
            "--cubin",
            f"-arch={architecture}",
            "-O3",
            "-lineinfo",
            *flags,
            "kernels.cu",
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise BackendError(
                f"nvcc cannot compile the kernels for {architecture}: {done.stderr.strip()}"
            )
        return Path(folder, "kernels.cubin").read_bytes()
