import numpy as np
import pytest
from support.scenes import EVERYWHERE, Oracle, road, steps

from pc_perception.classes import BUILDING, ROAD, SIDEWALK
from pc_perception.errors import ConfigError
from pc_perception.simulator.drive import Walker
from pc_perception.simulator.solids import Surface
from pc_perception.simulator.things import clutter


def last_costmap(drive, oracle=None, labels=None):
    oracle = oracle or Oracle()
    return [oracle.process(scan, pose, labels).costmap for scan, pose in drive][-1]


def around(costmap, x, y, reach_m=0.4):
    column, line = ((np.array([x, y]) - costmap.origin) / costmap.resolution_m).astype(int)
    reach = round(reach_m / costmap.resolution_m)
    return set(costmap.cells[line - reach : line + reach, column - reach : column + reach].flat)


def test_costs_heights_and_the_unknown():
    site = road()
    site.fixed.slab(Surface(SIDEWALK, 0.3), EVERYWHERE, (3, 60), 0.02)
    site.fixed.box(Surface(BUILDING, 0.3), (0.3, 4, 3), (5, 0, 0))
    site.fixed.box(Surface(BUILDING, 0.3), (1, 4, 0.3), (-5, 0, 1.5))
    drive = steps(site, 1)
    costmap = last_costmap(drive)
    assert (costmap.cells.shape, costmap.cells.dtype) == ((400, 400), np.int8)
    assert (around(costmap, 0, 4) - {-1}, around(costmap, 0, -4) - {-1}) == ({0}, {50})
    assert (max(around(costmap, 5, 0)), around(costmap, 9, 0)) == (100, {-1})
    assert 100 in around(costmap, -5, 0)
    low_robot = Oracle(costmap={"robot_height_m": 1.2, "cost": {"road": 5}})
    assert around(last_costmap(drive, low_robot), -5, 0) - {-1} == {5}


def test_a_low_box_is_remembered_in_the_blind_zone_even_if_it_was_called_road():
    site = road()
    site.stand(clutter.parcel(site.dice), 5, 0, 0)
    drive = steps(site, 22, 2.0)
    assert (drive[-1][0]["label"] == ROAD).all()
    costmap = last_costmap(drive, labels=[ROAD])
    assert 100 in around(costmap, 5, 0)
    assert costmap.origin[0] == pytest.approx(4.2 - 20, abs=0.11)


@pytest.mark.parametrize(("sensor", "x"), [("ouster64", 5), ("spinning16", 2), ("mid360", 2)])
def test_it_clears_where_a_person_has_left(sensor, x):
    site = road()
    site.fixed.box(Surface(BUILDING, 0.3), (0.3, 60, 20), (12, 0, 0))
    costmap = last_costmap(steps(site, 25, walkers=[Walker((x, -1.5), (0, 1.3))], sensor=sensor))
    assert 100 not in around(costmap, x, -0.7, 0.8)
    assert 100 in around(costmap, x, 1.6)


def test_without_poses_nothing_is_remembered():
    site, oracle = road(), Oracle()
    ((empty, _),) = steps(site, 1)
    site.stand(clutter.parcel(site.dice), 3, 0, 0)
    assert 100 in oracle.process(steps(site, 1)[0][0]).costmap.cells
    assert 100 not in oracle.process(empty[empty["x"] < 0]).costmap.cells


def test_a_cost_for_an_unknown_class_is_named():
    with pytest.raises(ConfigError, match="unknown class 'grass'"):
        Oracle(costmap={"cost": {"grass": 3}})
