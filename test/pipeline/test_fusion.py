import numpy as np
import pytest
from support.scenes import Oracle, road, steps

from pc_perception.classes import BUILDING, OBJECT, PERSON, ROAD, SIDEWALK, VEGETATION
from pc_perception.simulator import PLACES
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.drive import Walker
from pc_perception.simulator.things import clutter, people


@pytest.fixture(scope="module")
def street():
    return steps(PLACES["street"].build(Dice(1), 1.7, crowded=False), 8, 3.0, (), "spinning32", 1.7)


def muddled(scan, seed):
    """A tenth of the points get a neighbouring class."""
    swaps = np.arange(256)
    swaps[[ROAD, SIDEWALK, BUILDING, VEGETATION]] = SIDEWALK, ROAD, VEGETATION, BUILDING
    is_wrong = np.random.default_rng(seed).random(len(scan)) < 0.1
    return np.where(is_wrong, swaps[scan["label"]], scan["label"])


def test_passing_mistakes_are_outvoted_only_where_there_are_poses(street):
    errors = []
    for settings, has_poses in (({}, True), ({"fuse": False}, True), ({}, False)):
        oracle = Oracle(**settings)
        for seed, (scan, pose) in enumerate(street):
            frame = oracle.process(scan, pose if has_poses else None, muddled(scan, seed))
        errors.append(np.mean(frame.labels != scan["label"]))
    assert 2 * errors[0] < errors[1] == errors[2]


@pytest.mark.parametrize(("make", "label"), [(people.lying, PERSON), (clutter.parcel, OBJECT)])
def test_a_newcomer_on_known_ground_shows_at_once(make, label):
    oracle, site = Oracle(), road()
    for scan, pose in steps(site, 10):
        oracle.process(scan, pose, confidence=1)
    site.stand(make(site.dice), 4, 0, 1)
    ((scan, pose),) = steps(site, 1)
    frame = oracle.process(scan, pose, confidence=0.4)
    assert label in scan["label"]
    assert (frame.labels == scan["label"]).all()


def test_a_walker_leaves_no_trail():
    oracle = Oracle()
    for scan, pose in steps(road(), 12, walkers=[Walker((4, -1), (0, 0.7))]):
        assert (oracle.process(scan, pose).labels == scan["label"]).all()


@pytest.mark.parametrize("jump_m", [1.5, 40])
def test_a_jump_in_pose_changes_next_to_nothing(street, jump_m):
    oracle = Oracle()
    for scan, pose in street[:-1]:
        oracle.process(scan, pose, confidence=0.95)
    scan, pose = street[-1]
    jumped = pose + np.eye(4, k=2)[[1, 1, 3, 3]] * jump_m
    assert np.mean(oracle.process(scan, jumped, confidence=0.95).labels == scan["label"]) > 0.999
