"""Runs a model over clouds and scores it: the one loop behind `evaluate` and training's tables."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.scan import Cloud
from pc_perception.evaluation.evaluator import Evaluator
from pc_perception.evaluation.objects import Flicker, ObjectScores
from pc_perception.evaluation.placements import score_placements
from pc_perception.evaluation.robustness import robustness
from pc_perception.evaluation.truth import TrueScan, true_scans
from pc_perception.files.class_map import ClassMap
from pc_perception.pipeline import InputSettings, Pipeline, warm_up
from pc_perception.pipeline.findings import Findings
from pc_perception.segmenter import BaseSegmenter


def score(
    segmenter: BaseSegmenter, settings: InputSettings, clouds: Iterable[Cloud], evaluator: Evaluator
) -> dict[str, Any]:
    """Add each cloud to the evaluator. Returns the summary's entries that it does not make."""
    warm_up(segmenter)
    pipeline = Pipeline(segmenter, **settings.model_dump())
    findings = Findings()
    objects = ObjectScores()
    flicker = Flicker()
    for cloud in tqdm(clouds, unit="cloud", leave=False):
        start = time.perf_counter()
        frame = pipeline.process_cloud(cloud)
        latency_ms = 1e3 * (time.perf_counter() - start)
        findings.note(frame, cloud.name)
        xyz = frame.levelled(xyz_of(cloud.scan.records))
        evaluator.add(cloud, xyz, frame.labels, frame.confidence, latency_ms)
        flicker.add(frame)
        if evaluator.class_map and cloud.ids is not None and cloud.instances is not None:
            truth = evaluator.class_map.class_sets(cloud.ids, segmenter.classes)
            objects.add(frame, truth, np.maximum(cloud.instances, 0))
    return {
        "backend": segmenter.backend,
        "levelled_by": dict(findings.levelled_by),
        "doubts": list(findings.doubts.values()),
        **objects.summary(),
        **flicker.summary(),
    }


def score_robustness(
    segmenter: BaseSegmenter, settings: InputSettings, clouds: Iterable[Cloud], class_map: ClassMap
) -> dict[str, Any]:
    """The summary's entries for changed scans, and for things that are put into them."""

    def scans() -> Iterator[TrueScan]:
        pipeline = Pipeline(segmenter, **settings.model_dump())
        return true_scans(pipeline, tqdm(clouds, unit="cloud", leave=False), class_map)

    return {
        "robustness": robustness(segmenter, scans(), class_map),
        **score_placements(segmenter, scans()),
    }
