import numpy as np
import pytest

from pc_perception.classes import BUILDING, FLOOR, OBJECT, PERSON, ROAD, STREET, TERRAIN
from pc_perception.cloud.fields import xyz_of
from pc_perception.errors import ConfigError
from pc_perception.simulator import PLACES, SENSORS, simulate, varied_scan
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.insertion import insert
from pc_perception.simulator.raycast import cast, footing
from pc_perception.simulator.returns import Faults
from pc_perception.simulator.scans import scan_of
from pc_perception.simulator.site import Site
from pc_perception.simulator.solids import ORIGIN, Solids, Surface
from pc_perception.simulator.things import people

SOLID = Surface(OBJECT, 0.5)


def random_rays(count=20_000):
    rays = np.random.default_rng(0).normal(size=(count, 3))
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


@pytest.mark.parametrize("centre", [(3, 0, 0), (-2, 0.1, 1), (0, 0, 2), (0.2, -1.5, -3)])
def test_a_ball_is_hit_where_geometry_says_from_any_side(centre):
    ball = Solids()
    ball.ellipsoid(SOLID, (2, 2, 2), np.subtract(centre, (0, 0, 1)), pitch=0.7)
    rays = random_rays()
    hits = cast(ball.table, ORIGIN, rays, 0)
    along = rays @ centre
    inside = 1 - (np.dot(centre, centre) - along**2)
    struck = (inside > 0) & (along > 0)
    assert (np.isfinite(hits.distance) == struck).all()
    np.testing.assert_allclose(hits.distance[struck], along[struck] - np.sqrt(inside[struck]))
    np.testing.assert_allclose(hits.cosine[struck], np.sqrt(inside[struck]), atol=1e-6)


def test_a_rod_lies_between_its_ends():
    start, end = np.array([2, -1, 0.5]), np.array([1, 2, -1])
    rod = Solids()
    rod.rod(SOLID, start, end, 0.4)
    distance = cast(rod.table, ORIGIN, rays := random_rays(), 0).distance
    points = (rays * distance[:, None])[np.isfinite(distance)] - start
    way = points @ (end - start) / np.sum((end - start) ** 2)
    assert np.linalg.norm(points - way[:, None] * (end - start), axis=1).max() == pytest.approx(0.2)
    assert (way.min(), way.max()) == pytest.approx((0, 1), abs=0.03)


def test_things_stand_on_a_slope_and_not_in_a_wall():
    site = Site(Dice(0))
    site.fixed.slope(Surface(TERRAIN, 0.3), (0, 0, 0), (10, 10, 2), 0)
    site.fixed.box(Surface(BUILDING, 0.3), (2, 2, 9), (8, 0, 0))
    assert footing(site.fixed.table, 5.0, 1.0) == (pytest.approx(1, abs=1e-4), TERRAIN)
    for x in (8, 5, 5):
        site.stand(people.walking(Dice(0)), x, 0, 0)
    assert np.sum(site.table["label"] == PERSON) == len(people.walking(Dice(0)).table)


@pytest.mark.parametrize(
    ("make", "lowest", "highest"),
    [
        (people.walking, 1.4, 2.3),
        (people.child, 0.8, 1.7),
        (people.crouching, 0.3, 1.8),
        (people.lying, 0.15, 0.8),
    ],
)
def test_poses_have_their_heights(make, lowest, highest):
    tops = [make(Dice(seed)).bounds()[1][2] for seed in range(50)]
    assert lowest < min(tops) < max(tops) < highest


@pytest.mark.parametrize("place", PLACES)
def test_each_place_is_seeded_and_has_its_own_ground(place):
    scan = simulate(5, "spinning32", 1.0, place, crowded=True)
    assert (scan == simulate(5, "spinning32", 1.0, place, crowded=True)).all()
    assert (FLOOR in scan["label"]) == PLACES[place].indoors == (scan["label"].min() > TERRAIN)


@pytest.mark.parametrize("name", SENSORS)
def test_each_sensor_fills_its_field_of_view(name):
    sensor = SENSORS[name]
    elevation = np.degrees(np.arcsin(sensor.rays(0.3)[:, 2]))
    expected = (sensor.lowest_deg, sensor.highest_deg)
    assert (elevation.min(), elevation.max()) == pytest.approx(expected, abs=0.5)


def test_varied_scans_hold_every_class_and_close_people():
    scans = np.concatenate([varied_scan(seed) for seed in range(14)])
    assert set(range(len(STREET.names))) <= set(scans["label"].tolist())
    assert np.hypot(scans["x"], scans["y"])[scans["label"] == PERSON].min() < 0.8


def test_mirror_images_lie_under_the_ground_and_have_no_class():
    site = Site(Dice(0))
    site.fixed.slab(Surface(ROAD, 0.3), (-50, 50), (-50, 50), 0)
    site.fixed.box(Surface(BUILDING, 0.3), (1, 40, 5), (8.5, 0, 0))
    scan = scan_of(site, SENSORS["spinning32"], 1.0, np.eye(3), Faults(mirror_share=0.3))
    images = scan[scan["label"] == 255]
    assert len(images) > 100
    assert (images["z"] < -0.98).all()
    np.testing.assert_allclose(images["x"], 8, atol=0.1)


@pytest.mark.parametrize(("ground", "shines"), [(FLOOR, True), (ROAD, False)])
def test_a_glossy_floor_loses_returns_and_a_road_does_not(ground, shines):
    counts = []
    for share in (0, 1):
        site = Site(Dice(0))
        site.fixed.slab(Surface(ground, 0.3), (-5, 5), (-5, 5), 0)
        faults = Faults(glossy_share=share)
        counts.append(len(scan_of(site, SENSORS["spinning32"], 1.0, np.eye(3), faults)))
    assert (counts[1] < 0.95 * counts[0]) == shines


def test_a_thing_replaces_only_the_returns_that_it_hides(scan):
    xyz = xyz_of(scan).astype(float)
    wall = Solids()
    wall.box(SOLID, (0.1, 2, 4), (5.05, 0, -2))
    hit = insert(xyz, wall, Dice(0))
    behind = (xyz[:, 0] > 5) & (np.abs(xyz[:, 1]) < xyz[:, 0] / 5)
    assert (hit.rows == np.flatnonzero(behind)).all()
    np.testing.assert_allclose(hit.xyz[:, 0], 5, atol=0.1)
    np.testing.assert_allclose(np.cross(hit.xyz, xyz[hit.rows]), 0, atol=1e-9)


def test_unknown_names_are_listed():
    with pytest.raises(ConfigError, match="the places are street, city"):
        simulate(place="moon")
