from contextlib import ExitStack, closing

import numpy as np
import pytest
import torch

from pc_perception.classes import BUILDING, GROUND, PERSON, ROAD, STREET, Classes
from pc_perception.cloud.encoding import encode
from pc_perception.nn.dense import Dense, freeze_statistics
from pc_perception.resources import DEFAULT_MODEL
from pc_perception.training import augmentations
from pc_perception.training.config import Source
from pc_perception.training.inserting import with_things
from pc_perception.training.points import Points
from pc_perception.training.sources import Corpus
from pc_perception.training.teacher import Teacher


@pytest.fixture
def points(scan, xyz):
    rank = encode(xyz, scan["intensity"])[:, 3].astype(np.uint8)
    return Points.given(xyz, rank, 1 << scan["label"].astype(np.int64))


def test_things_come_nearer_along_the_scans_own_rays(points):
    changed = with_things(points, STREET, 30, np.random.default_rng(0))
    moved = (changed.xyz != points.xyz).any(axis=1)
    assert 1 << PERSON in changed.class_sets[moved]
    assert (changed.class_sets[~moved] == points.class_sets[~moved]).all()
    before, after = (np.linalg.norm(p.xyz[moved], axis=1) for p in (points, changed))
    assert (after < before + 0.1).all()
    np.testing.assert_allclose(
        changed.xyz[moved] / after[:, None], points.xyz[moved] / before[:, None], atol=1e-5
    )


def test_ghosts_are_ground_returns_that_sink_and_lose_their_label(points):
    changed = augmentations.with_ghosts(points, STREET, np.random.default_rng(1))
    sunk = changed.class_sets == 0
    assert sunk.any()
    assert points.among(STREET.class_set(GROUND))[sunk].all()
    assert (changed.xyz[sunk, 2] < points.xyz[sunk, 2] - 0.09).all()
    assert (changed.xyz[~sunk] == points.xyz[~sunk]).all()


def test_a_low_view_hides_the_ground_beneath_a_person(monkeypatch):
    monkeypatch.setattr(augmentations, "_LOW_AT_PERSON_SHARE", 1)
    x, y = np.mgrid[-20:20:0.2, -20:20:0.2].reshape(2, -1)
    ground = np.column_stack([x, y, np.zeros_like(x)])
    body = np.column_stack([np.zeros((50, 2)), np.linspace(0, 1.8, 50)])
    sets = np.repeat([1 << ROAD, 1 << PERSON], [len(ground), len(body)])
    points = Points.given(np.vstack([ground, body]), np.zeros(len(sets), np.uint8), sets)
    views = [augmentations.in_low_view(points, STREET, np.random.default_rng(k)) for k in range(9)]
    assert all(1 << PERSON in view.class_sets for view in views)
    nearest = [np.abs(v.xyz[v.class_sets == 1 << ROAD]).max(axis=1).min() for v in views]
    assert np.median(nearest) > 0.3


def test_blind_spots_hide_each_bearing_from_below():
    bearing, slope = np.mgrid[-3:3:0.1, -0.9:0.9:0.05]
    xyz = np.column_stack([np.cos(bearing).flat, np.sin(bearing).flat, slope.flat])
    numbered = Points.given(xyz, np.zeros(len(xyz), np.uint8), np.arange(len(xyz)))
    kept = augmentations.with_blind_spots(numbered, np.random.default_rng(0)).class_sets
    shows = np.isin(numbered.class_sets, kept).reshape(slope.shape)
    assert (shows[:, 1:] >= shows[:, :-1]).all()
    assert len(set(shows.sum(axis=1))) > 5


def test_a_teacher_narrows_labels_and_never_contradicts_them(points):
    allowed = np.resize([0, 1 << BUILDING | 1 << PERSON, 1 << PERSON], len(points))
    with closing(Teacher(str(DEFAULT_MODEL), STREET)) as teacher:
        taught = teacher.narrow(Points.given(points.xyz, points.rank, allowed)).class_sets
    assert (taught & ~allowed == 0)[allowed != 0].all()
    filled = (allowed == 0) & (taught != 0)
    assert filled.sum() > 0.3 * np.sum(allowed == 0)
    assert np.mean(taught[filled] == points.class_sets[filled]) > 0.8


def test_scans_without_labels_take_the_classes_that_they_may_be(tmp_path, plain):
    plain.tofile(tmp_path / "scan.bin")
    source = Source(path=str(tmp_path), label_field="none", unlabelled=("road", "building"))
    sets = Corpus([source], STREET, 0, ExitStack()).scan(0, 0).points.class_sets
    assert set(sets.tolist()) == {1 << ROAD | 1 << BUILDING}


def test_a_ten_class_run_ignores_the_simulators_floor_and_objects():
    ten = Classes(STREET.names[:10], STREET.colours[:10])
    source = Source(simulated=1, places={"lobby": 1})
    sets = Corpus([source], ten, 0, ExitStack()).scan(0, 0).points.class_sets
    assert 0 == sets.min() < sets.max() < 1 << 10


def test_frozen_statistics_give_the_runtimes_answer_and_still_learn():
    layer, x = Dense(4, 3), torch.randn(50, 4) + 2
    layer(x)
    freeze_statistics(layer)
    out = layer(x)
    torch.testing.assert_close(out, layer[1](layer[0](x)))
    out.sum().backward()
    assert layer[1].num_batches_tracked == 1
    assert all(parameter.grad.abs().sum() > 0 for parameter in layer.parameters())
