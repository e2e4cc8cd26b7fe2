"""One training step: augmented sectors of several scans, set apart in one cloud."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from pc_perception.arrays import Array
from pc_perception.errors import ConfigError
from pc_perception.nn.geometry import Geometry
from pc_perception.nn.switches import Switches
from pc_perception.runtime.host.blocks import Blocks
from pc_perception.training import augmentations
from pc_perception.training.config import Source, TrainingConfig
from pc_perception.training.inserting import with_things
from pc_perception.training.pasting import ObjectBank
from pc_perception.training.points import Points
from pc_perception.training.sectors import cut_sector
from pc_perception.training.sources import Corpus

_APART_M = 1000.0
_SCORED_PER_SECTOR = 2000
# The shares of those that are drawn evenly over points, over voxels and over classes.
_BY_POINT, _BY_VOXEL, _BY_CLASS = 0.3, 0.5, 0.2
# A class with fewer points than this in a step gets a smaller part of the draw.
_FEW_POINTS = 200
# Simulated scenes are drawn from a window that moves on, so that each is made once and then kept
# only while it is in use.
_SCENES_IN_USE = 250
_DRAWS_PER_SCENE = 12
# Likewise the scans of a short run that a model has to label first. The window is then scattered
# over the drive, by a stride that shares no factor with its length.
_SCANS_IN_USE = 60
_PRIME_STRIDE = 1_000_003


@dataclass(frozen=True)
class Batch:
    """The loss is taken on the `rows` of the network's logits, which are of those class sets."""

    geometry: Geometry | Blocks
    rows: Array
    class_sets: Array
    roles: Array | None = None


def source_odds(sources: list[Source]) -> Array:
    """How likely each source is to be drawn from."""
    weights = np.array([source.weight for source in sources])
    if not weights.any():
        raise ConfigError("every training source has a weight of zero")
    return weights / weights.sum()


class Batches(Dataset[Batch]):
    """Step k's batch depends only on the seed, the process's rank and k, so a run can resume."""

    def __init__(
        self, config: TrainingConfig, switches: Switches, corpus: Corpus, rank: int
    ) -> None:
        self._seed = [config.seed, rank]
        self._settings = config.augmentation
        self._corpus = corpus
        self._odds = source_odds(corpus.sources)
        self._switches = switches
        self._bank = ObjectBank(corpus, config.augmentation.paste)
        self._first_scene = int(np.random.default_rng(self._seed).integers(2**31))

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([*self._seed, index])
        for _ in range(100):
            sectors = [self._sector(index, place, rng) for place in range(self._settings.sectors)]
            points = Points.join(sectors)
            geometry = Geometry.of(points.encoded(), self._switches)
            voxel = geometry.tiles.point_voxel
            labelled = np.flatnonzero((points.class_sets != 0) & (voxel >= 0))
            if len(labelled) and geometry.tiles.rows(4) > 1:
                count = _SCORED_PER_SECTOR * len(sectors)
                chosen = labelled[_scored(voxel[labelled], points.class_sets[labelled], count, rng)]
                rows = voxel[chosen].astype(np.int64)
                return Batch(geometry, rows, points.class_sets[chosen], points.roles[chosen])
        raise ConfigError("the training scans hold no labelled points: check the class map")

    def _frame(self, source: int, step: int, rng: Generator) -> int:
        count = len(self._corpus.frames[source])
        is_simulated = self._corpus.sources[source].simulated
        is_adapting = self._corpus.is_adapting(source)
        in_use = _SCANS_IN_USE if is_adapting else _SCENES_IN_USE
        if not (is_simulated or is_adapting) or count <= in_use:
            return int(rng.integers(count))
        draws = step * self._settings.sectors * self._odds[source]
        place = self._first_scene + int(draws / _DRAWS_PER_SCENE) + int(rng.integers(in_use))
        return place * (1 if is_simulated else _PRIME_STRIDE) % count

    def _sector(self, step: int, place: int, rng: Generator) -> Points:
        settings = self._settings
        classes = self._corpus.classes
        source = int(rng.choice(len(self._odds), p=self._odds))
        scan = self._corpus.scan(source, self._frame(source, step, rng))
        if not len(scan.points):
            return scan.points
        points = cut_sector(scan, settings, rng)
        if scan.beam is not None:
            points = self._bank.paste(points, rng.poisson(settings.pasted_per_sector), rng)
            if not self._corpus.sources[source].simulated:
                points = with_things(points, classes, rng.poisson(settings.things_per_sector), rng)
            if rng.random() < settings.low_view:
                points = augmentations.in_low_view(points, classes, rng)
            elif settings.blind_spots and rng.random() < settings.blind_spots:
                points = augmentations.with_blind_spots(points, rng)
            if rng.random() < settings.ghosts:
                points = augmentations.with_ghosts(points, classes, rng)
        points = augmentations.with_strays(points, rng)
        xyz = augmentations.moved(points.xyz, settings, rng)
        xyz[:, 0] += place * _APART_M
        return replace(points, xyz=xyz, rank=augmentations.recalibrated(points, settings, rng))


def _scored(voxel: Array, class_sets: Array, count: int, rng: Generator) -> Array:
    """The rows of the labelled points that the loss is taken on, some of them more than once."""
    by_voxel = 1 / np.bincount(voxel)[voxel]
    last_class = np.frexp(class_sets)[1]
    is_certain = class_sets & (class_sets - 1) == 0
    by_class = is_certain / np.maximum(np.bincount(last_class, is_certain), _FEW_POINTS)[last_class]
    odds = _BY_POINT / len(voxel) + _BY_VOXEL * by_voxel / by_voxel.sum()
    odds = np.cumsum(odds + _BY_CLASS * by_class / max(by_class.sum(), 1))
    evenly = (np.arange(count) + rng.random()) * odds[-1] / count
    return np.minimum(np.searchsorted(odds, evenly), len(odds) - 1)
