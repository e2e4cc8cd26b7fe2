"""Runs the kernels' tests again under sanitisers, and shows that the stand-in can catch faults."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import gpu

from pc_perception.runtime.gpu.source import source

KERNEL_TESTS = [
    sys.executable,
    "-m",
    "pytest",
    "-qxs",
    "-m",
    "gpu",
    Path(__file__).with_name("test_kernels.py"),
]


def run_on_stand_in(folder, selection, kernels=None):
    flags = (
        "-fsanitize=address,bounds,alignment,integer-divide-by-zero",
        "-fno-sanitize-recover=all",
    )
    library = gpu.build_driver(folder, *flags, kernels=kernels)
    preloaded = [
        subprocess.getoutput(f"g++ -print-file-name={name}")
        for name in ("libasan.so", "libstdc++.so")
    ]
    environment = {
        "STAND_IN_DRIVER": str(library),
        "LD_PRELOAD": " ".join(preloaded),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    return subprocess.run(
        [*KERNEL_TESTS, "-k", selection],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def test_kernels_stay_in_bounds(stand_in, tmp_path):
    done = run_on_stand_in(tmp_path, "forwards")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "sign"),
    [
        ("row = min(slot, *rows - 1);", "row = slot;", "AddressSanitizer: heap-buffer-overflow"),
        ("    __syncthreads();\n    before -= own;", "    before -= own;", "FAILED"),
    ],
    ids=["out of bounds", "missing barrier"],
)
def test_a_planted_fault_is_caught(stand_in, tmp_path, right, wrong, sign):
    assert right in source()
    selection = "diffconv" if "row" in right else "thinned"
    done = run_on_stand_in(tmp_path, selection, source().replace(right, wrong))
    assert done.returncode != 0
    assert sign in done.stdout + done.stderr or "AddressSanitizer" in done.stderr


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
def test_compute_sanitizer(driver, tool):
    sanitiser = shutil.which("compute-sanitizer", path=f"{gpu.CUDA}/bin:{os.environ['PATH']}")
    if driver or not sanitiser:
        pytest.skip("needs a GPU and compute-sanitizer")
    command = [sanitiser, "--tool", tool, "--error-exitcode", "1", *KERNEL_TESTS, "-k", "forwards"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
