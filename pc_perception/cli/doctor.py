"""`pc-perception doctor`."""

import os
import platform
import time
from argparse import Namespace
from importlib import metadata
from pathlib import Path

import numpy as np

from pc_perception import __version__
from pc_perception.arrays import Array
from pc_perception.benchmark.measuring import medians
from pc_perception.errors import BackendError
from pc_perception.machine import power_mode, processor
from pc_perception.runtime.gpu.device import Device
from pc_perception.runtime.gpu.loading import compare_with_cpu
from pc_perception.runtime.model import load_model
from pc_perception.segmenter import Segmenter
from pc_perception.simulator import simulate

_PACKAGES = ("numpy", "numba", "onnxruntime", "onnx", "tensorrt", "pycuda", "rclpy", "torch")
_VARIABLES = (
    "ROS_DISTRO",
    "RMW_IMPLEMENTATION",
    "ROS_AUTOMATIC_DISCOVERY_RANGE",
    "ROS_LOCALHOST_ONLY",
)
# Engines are slower after a change of shape, which one scan over and over would hide.
_SCANS = 4
_ROUNDS = 3


def run(options: Namespace) -> None:
    """A Markdown block. A back end that does not work is a finding, and not an error."""
    model, jetpack = load_model(options.model), Path("/etc/nv_tegra_release")
    print("```")
    _line("pc_perception", __version__)
    _line("model", f"{model.path.name}, sha256 {model.digest[:12]}")
    _line("machine", processor())
    _line("system", f"{platform.platform()}, Python {platform.python_version()}")
    if jetpack.exists():
        _line("Jetson Linux", jetpack.read_text().splitlines()[0])
    if mode := power_mode():
        _line("power mode", mode)
    for package in _PACKAGES:
        _line(
            package,
            next((d.version for d in metadata.distributions(name=package)), "not installed"),
        )
    for variable in filter(os.environ.get, _VARIABLES):
        _line(variable, os.environ[variable])
    scans = [simulate(seed) for seed in range(_SCANS)]
    for backend, precision in (("cpu", "fp32"), ("tensorrt", options.precision)):
        try:
            with Segmenter(options.model, backend, precision=precision) as segmenter:
                _try(segmenter, precision, scans)
        except BackendError as error:
            _line(f"{backend} back end", f"does not work: {error}")
    print("```")


def _try(segmenter: Segmenter, precision: str, scans: list[Array]) -> None:
    """The first round grows the buffers, and is not counted."""
    stages = []
    times = []
    for scan in scans * (1 + _ROUNDS):
        start = time.perf_counter()
        stages.append(segmenter.segment_records(scan).stage_ms)
        times.append(1e3 * (time.perf_counter() - start))
    median, slowest = np.percentile(times[len(scans) :], [50, 100])
    points = round(np.mean([len(scan) for scan in scans]))
    took = (
        f"{median:.1f} ms, at most {slowest:.1f}, for {len(scans)} scans of about {points:,} points"
    )
    _line(f"{segmenter.backend} back end", f"works in {precision}: {took}")
    _line(
        "  ms per stage",
        ", ".join(f"{stage} {ms:.2f}" for stage, ms in medians(stages[len(scans) :]).items()),
    )
    if counters := segmenter.executor.backend.counters():
        device = Device()
        _line("  per scan", ", ".join(f"{name} {count:,}" for name, count in counters.items()))
        _line("  GPU", f"{device.name}, {device.architecture}, {device.versions}")
        same, apart = compare_with_cpu(segmenter.model, segmenter.executor)
        _line("  against the CPU", f"{same:.3%} of labels equal; confidence differs by {apart:.2g}")


def _line(name: str, value: str) -> None:
    print(f"{name:<20} {value}", flush=True)
