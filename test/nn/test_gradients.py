"""Both differentiable forms of each `street` operator, against the dense oracle."""

import numpy as np
import pytest
import torch
from support import oracle
from support.operator_suite import clouds, scattered

from pc_perception.nn.cpu_scene import CpuScene
from pc_perception.nn.geometry import Geometry, switched_graph
from pc_perception.nn.switches import WHOLE, Switches
from pc_perception.nn.torch_scenes import EdgeListScene
from pc_perception.runtime.host.workspace import Workspace


def mask_of(graph):
    rows = len(graph.starts) - 1
    mask = np.zeros((rows, rows), bool)
    mask[np.repeat(np.arange(rows), np.diff(graph.starts).astype(int)), graph.neighbours] = True
    return mask


def check(ours, dense, *shapes):
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    found, wanted = ours(*inputs), dense(*(x.double() for x in inputs)).float()
    torch.testing.assert_close(found, wanted, atol=3e-4, rtol=1e-4)
    seed = torch.randn_like(found)
    gradients = (torch.autograd.grad(out, inputs, seed) for out in (found, wanted))
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", [CpuScene, EdgeListScene])
@clouds
def test_values_and_gradients(kind, blobs, seed):
    torch.manual_seed(seed)
    geometry = Geometry.of(scattered(blobs, seed))
    scene, tiles = kind(geometry, Workspace()), geometry.tiles
    mask = torch.from_numpy(mask_of(geometry.graphs[2]))
    offsets = torch.from_numpy(oracle.offsets(tiles.position[2], 2))
    check(
        lambda packed, directions: scene.diffconv(2, packed, directions, WHOLE),
        lambda packed, directions: oracle.diffconv(packed, directions, mask, offsets, torch),
        (tiles.rows(2), 48),
        (3, 32),
    )

    def with_shared_attention(packed, values, directions):
        scene.diffconv(2, packed, directions, WHOLE)
        return scene.diffconv(2, values, directions, WHOLE)

    check(
        with_shared_attention,
        lambda packed, values, directions: oracle.diffconv(
            torch.hstack([values, packed[:, 16:]]), directions, mask, offsets, torch
        ),
        (tiles.rows(2), 32),
        (tiles.rows(2), 16),
        (3, 16),
    )
    is_child = torch.from_numpy(tiles.parent[1] == np.arange(tiles.rows(2))[:, None])
    check(
        lambda fine: scene.pool(2, fine),
        lambda fine: torch.where(is_child[:, :, None], fine, -1e9).amax(1),
        (tiles.rows(1), 16),
    )
    check(
        lambda coarse, skip: scene.unpool(1, coarse, skip),
        lambda coarse, skip: is_child.T.double() @ coarse + skip,
        (tiles.rows(2), 16),
        (tiles.rows(1), 16),
    )


@pytest.fixture(scope="module")
def geometry():
    return Geometry.of(scattered([(150, 0.6), (150, 2.0)], 0))


@pytest.mark.parametrize(
    ("dilation", "radius"),
    [
        ("none", lambda density: 1 + 0 * density),
        ("squared", lambda density: np.sqrt(1 + density)),
        ("linear", lambda density: 1 + density),
        ("exponential", lambda density: 1 + (np.exp(density) - 1) / (np.e - 1)),
    ],
)
def test_each_dilation_with_another_radius_and_bandwidth(geometry, dilation, radius):
    position, base = geometry.tiles.position[1], 1.3 * np.sqrt(2)
    distance = np.linalg.norm(oracle.offsets(position, 1), axis=2)
    density = (np.exp(-(distance**2) / (2 * 0.7**2)) * (distance <= base * radius(1))).sum(axis=1)
    same_block = ((position >> 13)[None] == (position >> 13)[:, None]).all(axis=2)
    density /= (same_block * density).max(axis=1)
    graph = switched_graph(
        geometry.tiles, 1, Switches(dilation=dilation, radius=1.3, bandwidth=0.7)
    )
    assert (mask_of(graph) == (distance < base * radius(density)[:, None])).all()


def test_the_general_graph_is_the_kernels_and_knn_is_knn(geometry):
    assert (mask_of(switched_graph(geometry.tiles, 1, WHOLE)) == mask_of(geometry.graphs[1])).all()
    distance = np.linalg.norm(oracle.offsets(geometry.tiles.position[1], 1), axis=2)
    graph = switched_graph(geometry.tiles, 1, Switches(grouping="knn", neighbours=5))
    assert (mask_of(graph) == (distance <= np.sort(distance)[:, 4:5])).all()


@pytest.mark.parametrize(
    "weighting", ["isotropic", "spatial", "feature", "inverse_density", "attention"]
)
def test_each_weighting_without_balancing(geometry, weighting):
    torch.manual_seed(0)
    mask = torch.from_numpy(mask_of(geometry.graphs[1]))
    offsets = torch.from_numpy(oracle.offsets(geometry.tiles.position[1], 1)).float()
    value, query, key = (packed := torch.randn(len(mask), 32)).split([16, 8, 8], dim=1)
    score, squared = (
        query @ key.T + (query[:, None, :3] * offsets).sum(2),
        offsets.square().sum(2) / 2,
    )
    density = ((-squared).exp() * mask).sum(0) * mask
    scores = {
        "isotropic": 0 * score,
        "spatial": (-squared).exp(),
        "feature": (-(value[None] - value[:, None]).square().mean(2)).exp(),
        "inverse_density": (-((density / density.amax(1, keepdim=True)) ** 2)).exp(),
        "attention": score / (1 + (score / 4) ** 2).sqrt() / 8**0.5,
    }
    wanted = value - scores[weighting].masked_fill(~mask, -1e9).softmax(1) @ value
    switches = Switches(weighting=weighting, balanced=False)
    found = CpuScene(geometry, Workspace()).diffconv(1, packed, torch.zeros(3, 16), switches)
    torch.testing.assert_close(found[:, :16], wanted, atol=1e-4, rtol=1e-4)
