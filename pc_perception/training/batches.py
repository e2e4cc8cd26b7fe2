"""One training step: augmented sectors of several scans, set apart in one cloud."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch.utils.data import Dataset

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID, NO_INTENSITY, encode
from pc_perception.errors import ConfigError
from pc_perception.nn.geometry import Geometry
from pc_perception.nn.switches import Switches
from pc_perception.runtime.cpu.blocks import Blocks
from pc_perception.training.config import Source, TrainingConfig
from pc_perception.training.pasting import ObjectBank
from pc_perception.training.sources import Corpus, LoadedScan, Points

_APART_M = 1000.0
_WIDEST_SECTOR = np.radians(150)
_SCORED_POINTS = 12_000


@dataclass(frozen=True)
class Batch:
    """The loss is taken on the `rows` of the network's logits, which are of those class sets."""

    geometry: Geometry | Blocks
    rows: Array
    class_sets: Array


def source_odds(sources: list[Source]) -> Array:
    """How likely each source is to be drawn from."""
    weights = np.array([source.weight for source in sources])
    if not weights.any():
        raise ConfigError("every training source has a weight of zero")
    return weights / weights.sum()


class Batches(Dataset[Batch]):
    """Step k's batch depends only on the seed, the process's rank and k, so a run can resume.

    The loss is taken on a sample of labelled points, half drawn by point and half by voxel.
    """

    def __init__(
        self, config: TrainingConfig, switches: Switches, corpus: Corpus, rank: int
    ) -> None:
        self._seed, self._settings, self._corpus = [config.seed, rank], config.augmentation, corpus
        self._odds, self._switches = source_odds(corpus.sources), switches
        self._bank = ObjectBank(corpus, config.augmentation.paste)

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([*self._seed, index])
        for _ in range(100):
            points = Points.join([self._sector(rng, k) for k in range(self._settings.sectors)])
            encoded = encode(points.xyz)
            encoded[:, 3] = np.where(
                encoded[:, 3] == INVALID, INVALID, points.rank.astype(np.int32)
            )
            geometry = Geometry.of(encoded, self._switches)
            voxel = geometry.tiles.point_voxel
            labelled = np.flatnonzero((points.class_sets != 0) & (voxel >= 0))
            if len(labelled) and geometry.tiles.rows(4) > 1:
                odds = 1 / np.bincount(voxel[labelled])[voxel[labelled]]
                odds = np.cumsum(odds / odds.sum() + 1 / len(odds))
                evenly = (np.arange(_SCORED_POINTS) + rng.random()) * odds[-1] / _SCORED_POINTS
                chosen = labelled[np.minimum(np.searchsorted(odds, evenly), len(odds) - 1)]
                return Batch(geometry, voxel[chosen].astype(np.int64), points.class_sets[chosen])
        raise ConfigError("the training scans hold no labelled points: check the class map")

    def _sector(self, rng: Generator, place: int) -> Points:
        source = int(rng.choice(len(self._odds), p=self._odds))
        scan = self._corpus.scan(source, int(rng.integers(len(self._corpus.frames[source]))))
        if not len(scan.points):
            return scan.points
        points = self._cut(scan, rng)
        if scan.beam is not None:
            points = self._bank.paste(points, rng.poisson(self._settings.pasted_per_sector), rng)
        points = _with_noise(points, rng)
        return replace(
            points,
            xyz=self._moved(points.xyz, place, rng),
            rank=self._recalibrated(points.rank, rng),
        )

    def _cut(self, scan: LoadedScan, rng: Generator) -> Points:
        """A wedge of a scan, perhaps with fewer beams, or a square of a map."""
        budget, anchor = self._settings.points_per_sector, rng.integers(len(scan.points))
        if scan.beam is None:
            centre = scan.points.xyz[anchor] * np.array([1, 1, 0], np.float32)
            distance = np.abs(scan.points.xyz[:, :2] - centre[:2]).max(axis=1)
            near = np.flatnonzero(distance < rng.uniform(10, 20))
            points = scan.points[rng.choice(near, min(len(near), 4 * budget), replace=False)]
            return replace(points, xyz=points.xyz - centre)
        apart = np.abs((scan.azimuth - scan.azimuth[anchor] + np.pi) % (2 * np.pi) - np.pi)
        width = np.quantile(apart[::16], min(budget / len(apart), 1.0))
        kept = apart <= min(width, _WIDEST_SECTOR / 2)
        if rng.random() < self._settings.drop_beams and len(apart) > 2 * budget:
            stride = rng.choice([2, 2, 3, 4])
            kept = (apart <= min(1.5 * width, _WIDEST_SECTOR / 2)) & (
                scan.beam % stride == rng.integers(stride)
            )
        if rng.random() < 0.25:
            kept &= rng.random(len(kept), np.float32) < rng.uniform(0.3, 1.0)
        return scan.points.where(kept)

    def _moved(self, xyz: Array, place: int, rng: Generator) -> Array:
        tilt = rng.normal(0, self._settings.tilt_deg * rng.choice([0.2, 0.2, 1.0]), 2)
        turn = Rotation.from_euler("zxy", [rng.uniform(0, 360), *tilt], degrees=True).as_matrix()
        spread = self._settings.scale
        size = (1 + rng.uniform(-spread, spread)) * (1 + rng.uniform(-spread, spread, 3) / 2)
        size[0] *= rng.choice([-1, 1])
        jitter = rng.standard_normal(xyz.shape, np.float32) * rng.uniform(0, 0.008)
        shift = rng.uniform(0, 5, 3) + np.array([place * _APART_M, 0, 0])
        return (xyz + jitter) @ (turn * size).T + shift

    def _recalibrated(self, rank: Array, rng: Generator) -> Array:
        """Ranks as another scene or sensor would give them, or none.

        Intensity is dropped by sector: dropping it for a whole step ruins BatchNorm's statistics.
        """
        if rng.random() < self._settings.drop_intensity:
            return np.full_like(rank, NO_INTENSITY)
        bent = (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.25)) * 255
        noisy = bent[rank] + rng.standard_normal(len(rank), np.float32) * rng.uniform(0, 10)
        return np.where(rank == NO_INTENSITY, rank, np.clip(noisy, 1, 255).astype(np.uint8))


def _with_noise(points: Points, rng: Generator) -> Points:
    """Sometimes add unlabelled stray returns, as from rain or dust."""
    if not len(points) or rng.random() > 0.2:
        return points
    count = int(len(points) * rng.uniform(0, 0.02))
    xyz = rng.uniform(points.xyz.min(axis=0) - 2, points.xyz.max(axis=0) + 2, (count, 3))
    rank = rng.choice(points.rank, count)
    return Points.join([points, Points(xyz.astype(np.float32), rank, np.zeros(count, np.int64))])
