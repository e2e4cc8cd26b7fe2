"""What a sensor reports of its rays' hits: ranges and intensities, with real sensors' faults."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pc_perception.arrays import Array
from pc_perception.classes import FLOOR
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.raycast import Hits, cast, is_ground
from pc_perception.simulator.solids import Vector

_MIRROR_SHARE = 0.15
_EDGE_RETURN_SHARE = 0.6
_RAW_SIGNAL_SHARE = 0.3
_GLOSSY_SHARE = 0.4
# A beam that straddles an edge returns a range between the two, if they are about this far apart.
_EDGE_GAP_M = (0.15, 1.6)
_CLOSE_M = 1.5
_LEAF_SPECKLE = 0.25


@dataclass(frozen=True)
class Faults:
    """The defaults are those of a good sensor."""

    noise_m: float = 0.012
    close_noise_m: float = 0.0  # more noise, within about 1.5 m
    beam_bias_m: float = 0.0
    beam_gain: float = 0.05  # how much the lasers' intensities differ
    speckle: float = 0.15
    nearest_m: float = 0.1
    lost_share: float = 0.02
    faintest: float = 0.002  # half of the returns of this strength at 10 m are lost
    glossy_share: float = 0.0  # of the solids. They return few rays, and those far off the mark.
    glossy_noise_m: float = 0.0
    edge_share: float = 0.0
    mirror_share: float = 0.0  # of the rays that hit the ground
    incidence_power: float = 0.15
    range_power: float = 0.0  # 0 for calibrated reflectivity, and up to 2 for a raw signal
    fading_m: float = 60.0  # beyond this even a calibrated intensity falls

    @classmethod
    def drawn(cls, dice: Dice) -> "Faults":
        """Those of any sensor, from good to poor."""
        is_raw = dice.chance(_RAW_SIGNAL_SHARE)
        return cls(
            noise_m=dice.uniform(0.004, 0.028),
            close_noise_m=dice.scale(0.002, 0.03),
            beam_bias_m=dice.scale(0.003, 0.05),
            beam_gain=dice.uniform(0.03, 0.45),
            speckle=dice.uniform(0.1, 0.5),
            nearest_m=dice.scale(0.1, 0.9),
            lost_share=dice.scale(0.003, 0.12),
            faintest=dice.scale(0.001, 0.015),
            edge_share=dice.uniform(0.1, 0.8) * dice.chance(_EDGE_RETURN_SHARE),
            mirror_share=dice.scale(0.01, 0.4) * dice.chance(_MIRROR_SHARE),
            incidence_power=dice.uniform(0.3, 1) if is_raw else dice.uniform(0, 0.35),
            range_power=dice.uniform(0.5, 2) * is_raw,
            fading_m=dice.scale(25, 120),
            glossy_share=dice.scale(0.03, 0.4) * dice.chance(_GLOSSY_SHARE),
            glossy_noise_m=dice.scale(0.01, 0.06),
        )


@dataclass(frozen=True)
class Returns:
    """One entry for each ray. `distance` is infinite where nothing came back."""

    distance: Array
    intensity: Array
    label: Array


def measure(
    table: Array, origin: Vector, rays: Array, beams: int, faults: Faults, rng: Generator
) -> Returns:
    """Cast rays that come beam by beam. A mirror image has the label 255."""
    count = len(rays)
    hits = cast(table, origin, rays, int(rng.integers(2**32)))
    label = table["label"].astype(np.uint32)[hits.solid]
    reflectance = table["reflectance"][hits.solid]
    distance = np.minimum(hits.distance, 1e4)
    strength = reflectance * np.sqrt(hits.cosine) * 10 / distance
    lost = rng.random(count) * (strength**2 + faults.faintest**2) < faults.faintest**2
    lost |= rng.random(count) < faults.lost_share
    lost |= (distance < faults.nearest_m) | np.isinf(hits.distance)

    if faults.mirror_share:
        _mirror(table, origin, rays, hits, faults.mirror_share, rng, distance, label)
    if faults.edge_share:
        _blur_edges(distance, label, faults.edge_share, rng)
    noise = faults.noise_m + faults.close_noise_m * np.exp(-distance / _CLOSE_M)
    if faults.glossy_share:
        gloss = _gloss(table, faults.glossy_share, rng)[hits.solid]
        lost |= rng.random(count) < gloss * (2 - hits.cosine)
        noise += gloss * faults.glossy_noise_m
    distance += noise * rng.standard_normal(count)
    distance += np.repeat(rng.normal(0, faults.beam_bias_m, beams), count // beams)

    intensity = reflectance * hits.cosine**faults.incidence_power
    intensity *= (5 / (np.abs(distance) + 2)) ** faults.range_power
    intensity /= 1 + (distance / faults.fading_m) ** 3
    intensity *= np.repeat(np.exp(rng.normal(0, faults.beam_gain, beams)), count // beams)
    is_leafy = table["depth_m"][hits.solid] > 0
    intensity *= np.exp((faults.speckle + _LEAF_SPECKLE * is_leafy) * rng.standard_normal(count))
    return Returns(np.where(lost, np.inf, distance), intensity, label)


def _gloss(table: Array, share: float, rng: Generator) -> Array:
    """For each solid, the share of the rays that it sends elsewhere when they hit it squarely."""
    can_shine = ~is_ground(table["label"]) | (table["label"] == FLOOR)
    return rng.random(len(table)) * (can_shine & (rng.random(len(table)) < share))


def _mirror(
    table: Array,
    origin: Vector,
    rays: Array,
    hits: Hits,
    share: float,
    rng: Generator,
    distance: Array,
    label: Array,
) -> None:
    """Bounce some rays off the level ground, so that what they then hit appears beneath it."""
    on_ground = np.flatnonzero(is_ground(label) & np.isfinite(hits.distance))
    if not len(on_ground):
        return
    ground_z = np.median(origin[2] + rays[on_ground, 2] * distance[on_ground])
    azimuth = np.arctan2(rays[on_ground, 1], rays[on_ground, 0])
    wetness = 1 + np.sin(rng.integers(1, 6) * azimuth + rng.uniform(0, math.tau))
    bounced = on_ground[rng.random(len(on_ground)) < share * wetness]
    standing = table[~is_ground(table["label"])]
    image = (origin[0], origin[1], 2 * ground_z - origin[2])
    second = cast(standing, image, rays[bounced] * (1, 1, -1), 0).distance
    seen = np.isfinite(second) & (second > distance[bounced])
    distance[bounced[seen]] = second[seen]
    label[bounced[seen]] = INVALID_LABEL


def _blur_edges(distance: Array, label: Array, share: float, rng: Generator) -> None:
    """Move some returns beside an edge to between its two sides. They take the nearer's label."""
    gap = np.abs(np.diff(distance))
    edges = np.flatnonzero((gap > _EDGE_GAP_M[0]) & (gap < _EDGE_GAP_M[1]))
    edges = edges[(rng.random(len(edges)) < share) & (label[edges] != label[edges + 1])]
    second_is_nearer = distance[edges + 1] < distance[edges]
    near = edges + second_is_nearer
    far = edges + ~second_is_nearer
    way = rng.random(len(edges)) ** 2
    distance[far] = distance[near] + way * gap[edges]
    label[far] = np.where(way < 0.5, label[near], label[far])
