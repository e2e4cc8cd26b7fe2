"""Dense, slow and obvious forms of each operator, straight from the definitions and the paper."""

from dataclasses import dataclass

import numpy as np

UNITS_PER_M = 8192 / 5
BUDGET = 2048


@dataclass
class Levels:
    """Dicts by level. Voxels are named by their integer coordinates; at level 0, after thinning."""

    of_point: list
    members: dict  # level 0 only: each voxel's points
    position: dict
    features: dict


def _z_order(voxel):
    return [coordinate >> bit & 1 for bit in range(4, -1, -1) for coordinate in voxel]


def up(voxel, levels=1):
    return tuple(coordinate >> levels for coordinate in voxel)


def _grouped(items, key):
    groups = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _thinned(voxels):
    """Each voxel's stand-in: itself, or the kept sibling before it."""
    keeper = {}
    for block in _grouped(voxels, lambda voxel: up(voxel, 5)).values():
        parents = len({up(voxel) for voxel in block})
        spare, seen, last = len(block) - parents, 0, None
        allowed = min(spare, max(BUDGET - parents, 0))
        for voxel in sorted(block, key=_z_order):
            if last is None or up(last) != up(voxel):
                last = voxel
            else:
                seen += 1
                if seen * allowed // spare > (seen - 1) * allowed // spare:
                    last = voxel
            keeper[voxel] = last
    return keeper


def levels(points):
    points = points.astype(np.int64)
    raw = [up(p[:3], 8) if p[3] >= 0 else None for p in points.tolist()]
    keeper = _thinned(set(raw) - {None})
    of_point = [keeper.get(voxel) for voxel in raw]
    valid = [i for i, voxel in enumerate(of_point) if voxel]
    members = {v: points[rows] for v, rows in _grouped(valid, of_point.__getitem__).items()}
    siblings = _grouped(members, up)
    family = {parent: np.concatenate([members[v] for v in vs]) for parent, vs in siblings.items()}
    position = {1: {v: p[:, :3].sum(axis=0) // len(p) for v, p in family.items()}}
    for level in (2, 3, 4):
        below = position[level - 1]
        position[level] = {
            v: sum(below[c] for c in cs) // len(cs) for v, cs in _grouped(below, up).items()
        }

    in_cell = _grouped(members, lambda voxel: up(voxel, 2))
    surface = np.array(
        [[*v, at[2]] for v, at in position[1].items() if len(in_cell[up(v)]) > 1], np.int64
    ).reshape(-1, 4)

    def summary(p):
        ranks = p[p[:, 3] > 0, 3]
        across, upward = np.sqrt(p[:, :2].var(axis=0).sum()) / 256, p[:, 2].std() / 256
        return (
            across,
            upward,
            (ranks.mean() - 128) / 128 if len(ranks) else 0,
            float(len(ranks) > 0),
        )

    features = {}
    for voxel, own in members.items():
        heights = []
        for level, scale in zip((2, 3, 4, 5), (0.15, 0.5, 1.0, 2.0), strict=True):
            near = (np.abs((surface[:, :3] >> level - 1) - up(voxel, level)) <= 1).all(axis=1)
            height = (
                max(own[:, 2].mean() - surface[near, 3].min(), 0) / UNITS_PER_M if near.any() else 0
            )
            heights.append(height / (height + scale))
        across, upward, rank, ranked = summary(own)
        offset = (own[:, :3].mean(axis=0) - family[up(voxel)][:, :3].mean(axis=0)) / 256
        around = (*summary(family[up(voxel)])[:3], len(siblings[up(voxel)]) / 8)
        features[voxel] = [
            *heights,
            rank,
            ranked,
            *offset,
            across,
            upward,
            *around,
            np.hypot(*offset[:2]),
        ]
    return Levels(of_point, members, position, features)


def offsets(position, level):
    """(n, n, 3): from row i to row j, in voxels."""
    position = position.astype(np.int64)
    return (position[None] - position[:, None]) / (256 << level)


def ball_query(position, level):
    """(n, n) masks of the pairs that must be edges, and that may be: rounding decides between."""
    squared = (offsets(position, level) ** 2).sum(axis=2)
    same_block = ((position >> 13)[None] == (position >> 13)[:, None]).all(axis=2)
    limits = []
    for own, others in ((-1e-5, 1e-5), (1e-5, -1e-5)):
        low, high = (
            np.where(squared < 4 + edge, np.exp(-squared / 2), 0).sum(axis=1)
            for edge in (own, others)
        )  # Eq. 7
        normalised = np.minimum(low / np.where(same_block, high[None], 0).max(axis=1), 1)
        limits.append(squared < 2 * (1 + normalised[:, None]) + own)  # Eq. 8
    return limits


def diffconv(packed, directions, mask, offset, xp=np):
    """With `xp=torch` it is differentiable."""
    width = directions.shape[1]
    value, query, key = packed[:, :width], packed[:, width : width + 8], packed[:, width + 8 :]
    score = query @ key.T + (query[:, None, :3] * offset).sum(2)
    score = xp.where(mask, score / xp.sqrt(1 + (score / 4) ** 2), -1e9)  # Eq. 9, bounded
    attention = xp.exp(score) / xp.exp(score).sum(1)[:, None]  # Eq. 10
    root = xp.sqrt(xp.where(mask, attention, 1.0)) * mask
    balanced = root / root.sum(0)[None]  # Eq. 11
    balanced = balanced / balanced.sum(1)[:, None]
    encoded = value[None] - value[:, None] + offset @ directions
    position = xp.amax(xp.where(mask[:, :, None], encoded, -1e9), 1)
    return xp.concatenate([value - balanced @ value, position, value], 1)  # Eq. 3 and 4
