import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import gpu


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.gpu)


@pytest.fixture(scope="session")
def driver_library(tmp_path_factory):
    """The stand-in libcuda's path, or None on a machine with a GPU."""
    if prebuilt := os.environ.get("STAND_IN_DRIVER"):
        os.environ.pop("LD_PRELOAD", None)  # nvcc does not survive a sanitiser's library
        return Path(prebuilt)
    return None if gpu.has_real_gpu() else gpu.build_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture(scope="session")
def driver(driver_library):
    """The loaded stand-in, or None on a machine with a GPU."""
    return driver_library and gpu.load_driver(driver_library)


@pytest.fixture(scope="session")
def trt(driver):
    """The real TensorRT where it is installed beside a GPU, or else the stand-in."""
    if driver or not importlib.util.find_spec("tensorrt"):
        spec = importlib.util.spec_from_file_location("tensorrt", gpu.STAND_INS / "tensorrt.py")
        sys.modules["tensorrt"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["tensorrt"])
    return importlib.import_module("tensorrt")


@pytest.fixture
def stand_in(driver):
    if not driver:
        pytest.skip("injects faults, which only the stand-ins can")
    return driver


@pytest.fixture(scope="session", params=["paper", "offset"])
def other_model(request, tmp_path_factory):
    """An untrained model file, made by a Python that has torch."""
    if "TORCH_PYTHON" not in os.environ:
        pytest.skip("needs TORCH_PYTHON, which `make test-gpu` sets")
    path = tmp_path_factory.mktemp("model") / f"{request.param}.onnx"
    script = (
        "import pathlib, sys; from support.networks import random_checkpoint;"
        "random_checkpoint(sys.argv[1]).export(pathlib.Path(sys.argv[2]))"
    )
    command = [os.environ["TORCH_PYTHON"], "-c", script, request.param, path]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
    return path
