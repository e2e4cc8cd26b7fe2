"""Training steps for the paper's networks: whole blocks or shapes, augmented as it did."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch.utils.data import Dataset

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import BLOCK_SIZE_M
from pc_perception.errors import ConfigError
from pc_perception.files.shapes import Shapes, read_shapes
from pc_perception.nn.paper import PaperShape
from pc_perception.nn.presets import ObjectShape
from pc_perception.nn.shapes import PartsShape
from pc_perception.runtime.host.blocks import SCENE_LEVELS, Blocks, pack
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.training.batches import Batch, source_odds
from pc_perception.training.config import Source, TrainingConfig
from pc_perception.training.sources import Corpus


def packed(
    shape: PaperShape | ObjectShape, clouds: list[Array], categories: Array | None
) -> Blocks:
    """Clouds of (n, 3) points, each a block."""
    levels = SCENE_LEVELS if isinstance(shape, PaperShape) else shape.levels
    starts, farthest = np.cumsum([0, *map(len, clouds)]), shape.key_points == "farthest"
    blocks = pack(Workspace(), np.concatenate(clouds), starts, levels, farthest=farthest)
    return replace(blocks, categories=categories)


def _augmented(xyz: Array, rng: Generator) -> Array:
    return xyz * rng.uniform(2 / 3, 3 / 2, 3) + rng.uniform(-0.2, 0.2, 3)


class BlockBatches(Dataset[Batch]):
    """Blocks of a scene, drawn around its labelled points."""

    def __init__(
        self, config: TrainingConfig, shape: PaperShape, corpus: Corpus, rank: int
    ) -> None:
        self._config, self._shape, self._corpus, self._rank = config, shape, corpus, rank
        self._odds = source_odds(config.train)

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self._config.seed, self._rank, index])
        clouds, sets = zip(*(self._block(rng) for _ in range(self._config.batch_size)), strict=True)
        blocks, class_sets = packed(self._shape, list(clouds), None), np.concatenate(sets)
        known = class_sets != 0
        return Batch(blocks, blocks.point_voxel[known].astype(np.int64), class_sets[known])

    def _block(self, rng: Generator) -> tuple[Array, Array]:
        for _ in range(100):
            source = int(rng.choice(len(self._odds), p=self._odds))
            frame = int(rng.integers(len(self._corpus.frames[source])))
            points = self._corpus.scan(source, frame).points
            if len(points) and points.class_sets[anchor := rng.integers(len(points))]:
                corner = points.xyz[anchor] - rng.uniform(0.01, BLOCK_SIZE_M - 0.01, 3)
                inside = np.arange(len(points))
                for axis in range(3):
                    along = points.xyz[:, axis][inside] - corner[axis]
                    inside = inside[(along >= 0) & (along < BLOCK_SIZE_M)]
                others = rng.permutation(inside[inside != anchor])[: SCENE_LEVELS[0] - 1]
                block = points[np.append(others, anchor)]
                xyz = (block.xyz - block.xyz.min(axis=0)) / BLOCK_SIZE_M
                return _augmented(xyz, rng) + rng.uniform(-0.01, 0.01, xyz.shape), block.class_sets
        raise ConfigError("the training scans hold no labelled points: check the class map")


def check_labels(shapes: Shapes, shape: ObjectShape, classes: int) -> None:
    """Refuse a file whose labels the network has no place for."""
    limits = [("category", shapes.categories, classes)]
    if isinstance(shape, PartsShape):
        if shapes.parts is None:
            raise ConfigError(f"{shapes.name} has no part labels (`pid`)")
        limits = [
            ("category", shapes.categories, len(shape.parts)),
            ("part", shapes.parts, classes),
        ]
    for name, ids, count in limits:
        if ids.min() < 0 or ids.max() >= count:
            found = f"{name} ids from {ids.min()} to {ids.max()}"
            raise ConfigError(f"{shapes.name} has {found}, and the network has {count}")


def shapes_of(source: Source) -> list[Shapes]:
    """A source's files."""
    if source.path is None:
        raise ConfigError("the simulator makes streets, and no shapes")
    return read_shapes(Path(source.path), source.include, source.exclude)


class ShapeBatches(Dataset[Batch]):
    """Shapes, with one label each for the classifier and one a point for the part segmenter."""

    def __init__(self, config: TrainingConfig, shape: ObjectShape, rank: int) -> None:
        self._config, self._shape, self._rank = config, shape, rank
        self._files, odds = list[Shapes](), list[float]()
        for source, share in zip(config.train, source_odds(config.train), strict=True):
            files = shapes_of(source)
            self._files += files
            odds += [share * len(one.xyz) / sum(len(f.xyz) for f in files) for one in files]
        self._odds = np.array(odds)
        for file in self._files:
            check_labels(file, shape, len(config.classes))

    def __getitem__(self, index: int) -> Batch:
        rng = np.random.default_rng([self._config.seed, self._rank, index])
        clouds, categories, parts = [], [], []
        for number in rng.choice(len(self._files), self._config.batch_size, p=self._odds):
            file = self._files[number]
            one = rng.integers(len(file.xyz))
            order = rng.permutation(min(file.xyz.shape[1], self._shape.points))
            clouds.append(_augmented(file.xyz[one, order], rng))
            categories.append(file.categories[one])
            parts += [] if file.parts is None else [file.parts[one, order]]
        blocks = packed(self._shape, clouds, np.array(categories))
        if isinstance(self._shape, PartsShape):
            return Batch(blocks, blocks.point_voxel.astype(np.int64), 1 << np.concatenate(parts))
        return Batch(blocks, np.arange(len(clouds)), 1 << np.array(categories))
