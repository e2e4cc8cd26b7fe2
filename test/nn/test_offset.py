import numpy as np
import pytest
import torch
from support import oracle
from support.networks import shaken

from pc_perception.cloud.encoding import encode
from pc_perception.nn.geometry import Geometry
from pc_perception.nn.offset import OffsetBlock, OffsetShape
from pc_perception.nn.torch_scenes import EdgeListScene
from pc_perception.runtime.host.workspace import Workspace

LEVEL, WIDTH, HEADS = 3, 32, (5, 12)


@pytest.fixture
def parts():
    """A block, a scene, its coordinates and features. In one 5 m block all voxels are in reach."""
    torch.manual_seed(0)
    geometry = Geometry.of(encode(np.random.default_rng(0).uniform(0.1, 4.9, (150, 3))))
    xyz = torch.from_numpy(oracle.offsets(geometry.tiles.position[LEVEL], LEVEL)[0]).float()
    block = OffsetBlock(LEVEL, WIDTH, OffsetShape(heads=HEADS))
    return block, EdgeListScene(geometry, Workspace()), xyz, torch.randn(len(xyz), WIDTH)


def knn(queries, xyz, k):
    return (queries[:, None] - xyz).square().sum(2).topk(k, largest=False).indices


def algorithm_1(layer, xyz, feat, knn_coarse):
    offset_self = layer.own(feat).reshape(-1, len(HEADS), 3)
    pts_center = xyz[knn_coarse] - xyz[:, None]
    ps_agg = ((pts_center @ layer.first[:3] + layer.first[3]).relu() @ layer.second).amax(1)
    f_agg = layer.features(feat)[knn_coarse].amax(1)
    offset_neigh = layer.combine(torch.cat([ps_agg, f_agg], 1)).reshape(-1, len(HEADS), 3)
    assert 0.2 < (offset_self + offset_neigh).abs().max() < 2**0.5  # within our bound
    new_xyz = xyz[:, None] + offset_self + offset_neigh
    return [knn(new_xyz[:, h], xyz, k) for h, k in enumerate(HEADS)]


def algorithm_2(layer, x, idx_list):
    projected = [project(x) for project in layer.project]
    return layer.norm(
        torch.cat([f[idx].amax(1) - f for f, idx in zip(projected, idx_list, strict=True)], 1)
    )


def algorithm_4(block, xyz, x):
    knn_raw = knn(xyz, xyz, 8)
    x = x + block.mlps[0](x)
    knn0 = algorithm_1(block.searches[0], xyz, x, knn_raw)
    x = x + algorithm_2(block.poolings[0], x, knn0)
    x = x + algorithm_2(block.poolings[1], x, knn0)
    x = x + block.mlps[1](x)
    knn1 = algorithm_1(block.searches[1], xyz, x, knn_raw)
    x = x + algorithm_2(block.poolings[2], x, knn1)
    x = x + algorithm_2(block.poolings[3], x, knn1)
    return x + block.mlps[2](x)


def test_at_initialisation_it_is_plain_knn(parts):
    block, scene, xyz, x = parts
    graphs = block.searches[0](x, scene, scene.nearest(LEVEL, 8))
    for graph, k in zip(graphs, HEADS, strict=True):
        assert (graph.neighbour.reshape(-1, k) == knn(xyz, xyz, k)).all()


def test_the_forward_pass_is_the_pseudocode(parts):
    block, scene, xyz, x = parts
    torch.testing.assert_close(shaken(block)(x, scene), algorithm_4(block, xyz, x))


@pytest.mark.parametrize("frozen", [False, True])
def test_offsets_move_in_training_unless_frozen(parts, frozen):
    _, scene, xyz, x = parts
    block = OffsetBlock(LEVEL, WIDTH, OffsetShape(heads=HEADS, frozen=frozen))
    above, optimiser = (
        x[knn(xyz + torch.tensor([0, 0, 1]), xyz, 1)[:, 0]],
        torch.optim.Adam(block.parameters(), 0.01),
    )
    for _ in range(20):
        optimiser.zero_grad()
        (block(x, scene) - above).square().mean().backward()
        optimiser.step()
    graph = block.searches[0](x, scene, scene.nearest(LEVEL, 8))[0]
    assert (graph.neighbour.reshape(-1, HEADS[0]) == knn(xyz, xyz, HEADS[0])).all() == frozen
