"""Gets a pipeline's kernels ready before the first cloud."""

import itertools
import logging
import subprocess
import sys
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from pc_perception.classes import STREET, THINGS, Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.kernel_cache import filled_by
from pc_perception.pipeline.detection import PERSON_KIND
from pc_perception.pipeline.pipeline import Pipeline
from pc_perception.pipeline.tracking import Tracker
from pc_perception.runtime.probe import probe_cloud
from pc_perception.segmenter import BaseSegmenter

_POINTS = 3000
# Side by side, this many made-up clouds fill the buffers as a 64-beam scan does.
_COPIES = 2
_COMPILE = """
import sys
_, model, *sys.path = sys.argv
from pc_perception import Segmenter
from pc_perception.pipeline import warm_up
warm_up(Segmenter(model, "cpu", threads=2))
"""
_logger = logging.getLogger(__name__)


def compiling_apart(model: str) -> AbstractContextManager[None]:
    """Meanwhile, a child process compiles the kernels, as the compiler keeps 250 MB for good.

    Whatever that fails to do is done here, where its errors show.
    """

    def compile_all() -> None:
        _logger.info("compiling the kernels, which later starts load from a cache")
        command = [sys.executable, "-c", _COMPILE, model, *sys.path]
        subprocess.run(command, capture_output=True, check=False)

    return filled_by(compile_all)


def warm_up(segmenter: BaseSegmenter) -> None:
    """Compile every step's kernels, or load them from their cache, so that no cloud has to wait."""
    segmenter.warm_up()
    cloud = probe_cloud()[:_POINTS]
    cloud[:100, :3] = cloud[0, :3]  # a pile of misses
    guarded = {"drop": segmenter.class_names, "ground_height_m": 0.1}
    pipeline = Pipeline(segmenter, min_range_m=0.1, filter={"guarded": guarded})
    frame = pipeline.process(cloud[:, :3], cloud[:, 3], pose=np.eye(4))
    frame.kept("guarded")
    _ = frame.costmap
    if not segmenter.isolated:
        large = probe_cloud(_COPIES)
        segmenter.segment(large[:, :3], large[:, 3])

    # People and other things, whatever the model has made of this cloud.
    things = Classes(THINGS, STREET.colours[: len(THINGS)])
    labels = np.where(cloud[:, 2] > -1, PERSON_KIND, INVALID_LABEL).astype(np.uint8)
    found = replace(frame.cloud, labels=labels, classes=things).detections
    _ = replace(frame.cloud, labels=labels + (labels == PERSON_KIND), classes=things).detections
    each_kind = replace(found, kinds=np.arange(len(found)) % len(THINGS))
    Tracker(itertools.count()).update(each_kind, 0.0, None)
