import numpy as np
import pytest
from support.scenes import Oracle, labelled, road, steps

from pc_perception.classes import BUILDING, PERSON, STREET, VEHICLE
from pc_perception.pipeline.costmap import CostmapSettings
from pc_perception.pipeline.surroundings import Surroundings
from pc_perception.simulator.drive import Walker
from pc_perception.simulator.solids import Surface
from pc_perception.simulator.things import people, vehicles


def run(oracle, drive):
    return [oracle.process(s, pose, stamp_s=k / 10).objects for k, (s, pose) in enumerate(drive)]


@pytest.mark.parametrize("velocity", [(0, 1.4), (-0.8, 0.3), (0, 0)])
def test_a_walker_is_reported_at_once_and_their_speed_is_right_after_a_second(velocity):
    seen = run(Oracle(), steps(road(), 16, 1.0, [Walker((6, -1), velocity)]))
    assert {(len(objects), objects[0].id, objects[0].class_name) for objects in seen} == {
        (1, 1, "person")
    }
    for (person,) in seen[10:]:
        assert np.linalg.norm(person.velocity[:2] - velocity) < 0.2
    assert person.age_s == pytest.approx(1.5)
    assert person.centre[:2] == pytest.approx(np.add((6, -1), np.multiply(velocity, 1.5)), abs=0.25)
    assert 1.4 < person.size[2] < 2


@pytest.mark.parametrize("apart_m", [0.55, 0.7])
def test_people_side_by_side_are_two(apart_m):
    walkers = [Walker((6, y), (-1.2, 0)) for y in (1, 1 + apart_m)]
    seen = run(Oracle(), steps(road(), 8, walkers=walkers))
    assert {tuple(sorted(one.id for one in objects)) for objects in seen} == {(1, 2)}


def test_a_lying_person_is_one():
    site = road()
    site.stand(people.lying(site.dice), 4, 0, 1.5)
    assert [one.class_name for one in run(Oracle(), steps(site, 1))[0]] == ["person"]


def test_a_cyclist_who_leans_over_the_handlebars_is_one():
    hips, shoulders, head, hands = np.array([(0, 0, 1), (0.4, 0, 1.5), (0.5, 0, 1.7), (1, 0, 1)])
    limbs = [((0, 0, 0), hips, 200), (hips, shoulders, 400), (shoulders, head, 80)]
    limbs.append((shoulders, hands, 90))
    body = np.vstack([np.linspace(*limb) for limb in limbs])
    body += np.random.default_rng(0).normal(0, 0.05, body.shape) + np.array([5, 0, -1])
    assert len(labelled(body, np.full(len(body), PERSON)).detections) == 1


def car_speeds(places_m):
    site = road()
    site.stand(vehicles.car(site.dice), 8, 3.5, 0)
    ((scan, pose),) = steps(site, 1)
    drive = [(scan.copy(), pose) for _ in places_m]
    for (moved, _), place_m in zip(drive, places_m, strict=True):
        moved["x"][scan["label"] == VEHICLE] += place_m
    return [np.linalg.norm(objects[0].velocity) for objects in run(Oracle(), drive)]


def test_a_car_that_seems_to_leap_stands_still_and_one_that_drives_has_its_speed():
    assert max(car_speeds([0] * 10 + [0.5, 0.5] + [0] * 3)) < 0.3
    assert car_speeds([0.4 * step for step in range(8)])[3:] == pytest.approx([4] * 5, abs=0.2)


def test_a_parked_car_stands_still_as_its_other_sides_come_into_view():
    site = road()
    site.stand(vehicles.car(site.dice), 8, 3.5, 0.3)
    seen = run(Oracle(), steps(site, 30, 5.0, height_m=1.7))
    cars = [max(objects, key=lambda one: one.size[0]) for objects in seen]
    assert {car.id for car in cars} == {cars[0].id}
    assert max(np.linalg.norm(car.velocity) for car in cars) < 0.3
    assert cars[-1].yaw == pytest.approx(0.3, abs=0.1)


def test_static_takes_whole_objects_and_only_believable_ones():
    site = road()
    site.stand(vehicles.car(site.dice), 6, 0, 1.5)
    site.fixed.box(Surface(BUILDING, 0.3), (0.3, 40, 6), (-12, 0, 0))
    ((scan, _),) = steps(site, 1)
    is_car, is_wall = (scan["label"] == label for label in (VEHICLE, BUILDING))
    labels = np.where(is_wall, VEHICLE, scan["label"])
    labels[np.flatnonzero(is_car)[::10]] = BUILDING
    labels[-1] = PERSON  # one stray point
    frame = Oracle().process(scan, labels=labels)
    assert frame.kept("static")[is_car].mean() < 0.02
    assert frame.kept("static")[~is_car].all()
    assert "person" not in [one.class_name for one in frame.objects]


def test_two_inputs_share_their_tracks():
    shared = Surroundings(STREET, CostmapSettings())
    left, right = Oracle(surroundings=shared), Oracle(surroundings=shared)
    walkers = [Walker((5, y), (0, 0)) for y in (-4, 0, 4)]
    for step, (scan, pose) in enumerate(steps(road(), 3, walkers=walkers)):
        left.process(scan[scan["y"] > -2], pose, stamp_s=step / 10).objects  # noqa: B018
        objects = right.process(scan[scan["y"] < 2], pose, stamp_s=step / 10 + 0.03).objects
        assert sorted(one.id for one in objects) == [1, 2, 3]


def test_time_that_goes_back_forgets_the_tracks():
    oracle = Oracle()
    drive = steps(road(), 2, walkers=[Walker((5, 0), (0, 0))])
    assert [run(oracle, drive)[-1][0].id for _ in range(2)] == [1, 2]
