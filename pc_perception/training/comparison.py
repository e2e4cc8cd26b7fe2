"""Scores a new model, beside the one that it started from, and says what has got worse."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import GROUND, STREET, Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.evaluation.metrics import Confusion
from pc_perception.evaluation.tables import render
from pc_perception.segmenter import BaseSegmenter
from pc_perception.simulator import simulate
from pc_perception.training.sources import Corpus

_HELD_BACK_SCANS = 200
_FIRST_SEED = 5_000_000
_SCENES = 10
_ROBOT_SENSORS = ("mid360", "ouster64", "spinning16")
_CLOSE_M = (0.6, 3.0)
_LOW_M = 0.5
# Retraining with another seed moves these scores by about this much.
_NOISE = 3.0
# Labels that agree with the starting model this well are its own, and can show no gain.
_UNCORRECTED_ACCURACY = 99.0
_OTHER_CLASS = INVALID_LABEL - 1


@dataclass(frozen=True)
class Score:
    """Percentages, one for each model. Only those that are `judged` can count as worse."""

    name: str
    values: list[float]
    judged: bool = True

    @property
    def is_worse(self) -> bool:
        """By more than chance."""
        return self.judged and self.values[-1] < self.values[0] - _NOISE


def report(models: list[BaseSegmenter], validation: Corpus) -> str:
    """`models` are the new one, or the starting one and then the new one."""
    tables = {
        f"{source.path or 'simulated scenes'}, IoU": _held_back(models, validation, index)
        for index, source in enumerate(validation.sources)
    }
    if len(models) > 1:
        tables["Fixed simulated scenes"] = list(_simulated(models))
    columns = ["before", "after"] if len(models) > 1 else ["%"]
    parts = []
    for title, scores in tables.items():
        rows = [[s.name, *(f"{v:.1f}" for v in s.values), "WORSE" * s.is_worse] for s in scores]
        parts.append(f"{title}\n{render([['', *columns, ''], *rows])}\n")
    if len(models) > 1:
        worse = [score.name for scores in tables.values() for score in scores if score.is_worse]
        parts.append(
            f"The new model is WORSE than the one that it started from at: {'; '.join(worse)}."
            if worse
            else f"Nothing got worse by more than {_NOISE:.0f} points."
        )
    return "\n".join(parts)


def _renamed(model: BaseSegmenter, labels: Array, classes: Classes) -> Array:
    """A model's labels as the ids of the classes of the same names."""
    ids = np.full(INVALID_LABEL + 1, _OTHER_CLASS, np.uint8)
    ids[INVALID_LABEL] = INVALID_LABEL
    known = classes.known(model.class_names)
    ids[model.classes.ids(known)] = classes.ids(known)
    return ids[labels]


def _held_back(models: list[BaseSegmenter], corpus: Corpus, index: int) -> list[Score]:
    classes = corpus.classes
    confusions = [Confusion(classes, corpus.class_maps[index].groups(classes)) for _ in models]
    for frame in corpus.survey(index, _HELD_BACK_SCANS):
        points = corpus.scan(index, frame).points
        for model, confusion in zip(models, confusions, strict=True):
            labels = model.segment_encoded(points.encoded(fine=model.isolated)).labels
            confusion.add(points.class_sets, _renamed(model, labels, classes))
    is_corrected = len(models) == 1 or confusions[0].accuracy < _UNCORRECTED_ACCURACY
    remark = "" if is_corrected else " (hardly any label was corrected)"
    return [
        *(Score(name, [c.iou[name] for c in confusions], False) for name in confusions[0].iou),
        Score(f"held-back mIoU{remark}", [c.miou for c in confusions], is_corrected),
        Score("held-back accuracy", [c.accuracy for c in confusions], is_corrected),
    ]


def _scenes(places: tuple[str, ...], sensors: tuple[str, ...], height_m: float) -> list[Array]:
    return [
        simulate(
            _FIRST_SEED + k,
            sensors[k % len(sensors)],
            height_m,
            places[k % len(places)],
            crowded=True,
        )
        for k in range(_SCENES)
    ]


def _labels(models: list[BaseSegmenter], scans: list[Array]) -> list[Array]:
    """Each model's, for all the scans' points, as the simulator's ids."""
    return [
        np.concatenate([_renamed(m, m.segment_records(scan).labels, STREET) for scan in scans])
        for m in models
    ]


def _shares(name: str, masks: Iterable[Array]) -> Score:
    return Score(name, [100 * float(mask.mean()) if len(mask) else 0.0 for mask in masks])


def _simulated(models: list[BaseSegmenter]) -> Iterator[Score]:
    shared = STREET.known(models[0].classes.known(models[-1].class_names))
    height_m = 0.8
    scans = _scenes(("city", "plaza", "yard", "park"), _ROBOT_SENSORS, height_m)
    truth = np.concatenate(scans)
    labels = _labels(models, scans)
    person, thing = STREET.ids(["person", "object"])
    if "person" in shared:
        distance = np.hypot(truth["x"], truth["y"])
        is_close = (truth["label"] == person) & (distance > _CLOSE_M[0]) & (distance < _CLOSE_M[1])
        yield _shares("close people called person", (own[is_close] == person for own in labels))
    is_low = np.isin(truth["label"], [person, thing]) & (truth["z"] < _LOW_M - height_m)
    ground = STREET.ids(GROUND)
    yield _shares("low obstacles not called ground", (~np.isin(x[is_low], ground) for x in labels))

    for name, scans in (
        ("rooms", _scenes(("rooms", "corridor", "lobby", "warehouse"), _ROBOT_SENSORS, height_m)),
        ("streets", _scenes(("street", "city", "country"), ("spinning32", "spinning64"), 1.7)),
    ):
        ids = np.concatenate(scans)["label"].astype(np.int64)
        scored = np.isin(ids, STREET.ids(shared))
        yield _shares(f"{name}: points right", ((x == ids)[scored] for x in _labels(models, scans)))
