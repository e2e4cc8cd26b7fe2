"""Loads a model on the GPU: from the cache, or by building, checking and caching its engines."""

import hashlib
import logging
import os
import time
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from pc_perception import __version__
from pc_perception.arrays import Array
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.errors import BackendError, DeviceLostError
from pc_perception.files.atomic import atomic_output
from pc_perception.runtime.cpu.backend import CpuBackend
from pc_perception.runtime.executor import Executor
from pc_perception.runtime.gpu import builder, libraries
from pc_perception.runtime.gpu.backend import KERNELS, GpuBackend, engine_name
from pc_perception.runtime.gpu.device import Device
from pc_perception.runtime.gpu.source import compile_kernels, source
from pc_perception.runtime.model import Model
from pc_perception.runtime.probe import probe_cloud

MIN_AGREEMENT = {"fp32": 0.998, "fp16": 0.99}
# Side by side, this many made-up clouds have more voxels than an engine takes at once.
LARGE_PROBE_COPIES = 5
_logger = logging.getLogger(__name__)


def cache_path(model: Model, precision: str) -> Path:
    """Named by everything that an engine or a cubin is only valid for."""
    device, trt = Device(), libraries.tensorrt()
    key = (model.digest, source(), __version__, trt.__version__, device.versions, device.name)
    digest = hashlib.sha256(repr((*key, builder.MAX_ROWS)).encode()).hexdigest()[:20]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pc_perception"
    folder = Path(os.environ.get("PC_PERCEPTION_CACHE") or home)
    return folder / f"{model.path.stem}-{device.architecture}-{precision}-{digest}.zip"


def open_gpu(model: Model, precision: str, threads: int = 1, *, rebuild: bool = False) -> Executor:
    """Only engines that have agreed with the CPU back end are ever cached or returned."""
    trt, path = libraries.tensorrt(), cache_path(model, precision)
    if path.exists() and not rebuild:
        try:
            with zipfile.ZipFile(path) as archive:
                built = {name: archive.read(name) for name in archive.namelist()}
            return Executor(model.plan, GpuBackend(trt, built, precision, threads))
        except DeviceLostError:
            raise
        except (BackendError, zipfile.BadZipFile, KeyError, OSError, EOFError) as error:
            _logger.warning("the cached %s does not load (%s): building it again", path, error)
    built = _build(trt, model, precision)
    with closing(Executor(model.plan, GpuBackend(trt, built, precision, threads))) as checked:
        _check(model, checked, precision)
    try:
        with atomic_output(path) as staged, zipfile.ZipFile(staged, "w") as archive:
            for name, content in built.items():
                archive.writestr(name, content)
    except OSError as error:
        _logger.warning("cannot cache the engines (%s): set PC_PERCEPTION_CACHE to a folder", error)
    # A new one, since the check has grown the other's buffers.
    return Executor(model.plan, GpuBackend(trt, built, precision, threads))


def _build(trt: Any, model: Model, precision: str) -> dict[str, bytes]:
    device, start = Device(), time.monotonic()
    stages = [step for step in model.plan.steps if step.stage]
    _logger.info("building %s engines for %s, once: this takes minutes", precision, device.name)
    built = {KERNELS: compile_kernels(device.architecture)}
    with device.current():
        engines = builder.EngineBuilder(trt, precision)
        for number, step in enumerate(stages, 1):
            built[engine_name(step)] = engines.build(step)
            _logger.info(
                "built stage %d of %d (%.0f s)", number, len(stages), time.monotonic() - start
            )
        del engines  # while the context is current
    return built


def compare_with_cpu(model: Model, executor: Executor) -> tuple[float, float]:
    """The share of equal labels and the mean difference in confidence, on made-up clouds.

    Each is the worse of a small cloud's and of one that is run in pieces.
    """
    clouds = map(probe_cloud, [1] if model.plan.isolated else [1, LARGE_PROBE_COPIES])
    reference = Executor(model.plan, CpuBackend(1))
    try:
        same, apart = zip(*(_compare(c, executor, reference) for c in clouds), strict=True)
    finally:
        reference.close()
    return min(same), float(np.max(apart))


def _compare(cloud: Array, executor: Executor, reference: Executor) -> tuple[float, float]:
    raw = RawCloud.of(cloud[:, :3], cloud[:, 3], None)
    points = raw.encoded(fine=reference.isolated)
    labels, confidence, _ = executor.run(raw if executor.encodes else points)
    expected, sureness, _ = reference.run(points)
    return float(np.mean(labels == expected)), float(np.abs(confidence - sureness).mean())


def _check(model: Model, executor: Executor, precision: str) -> None:
    same, apart = compare_with_cpu(model, executor)
    figures = (
        f"{same:.2%} of labels equal the CPU back end's, and confidence differs by {apart:.2g}"
    )
    if not (same >= MIN_AGREEMENT[precision] and apart <= 1 - MIN_AGREEMENT[precision]):
        advice = (
            "use fp32" if precision == "fp16" else "please report it, with `pc-perception doctor`"
        )
        needed = f"{MIN_AGREEMENT[precision]:.1%} are needed"
        raise BackendError(
            f"the new {precision} engines are refused: {figures}; {needed}: {advice}"
        )
    _logger.info("checked the engines: %s", figures)
