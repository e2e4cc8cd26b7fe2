from contextlib import ExitStack

import numpy as np
import pytest
from support.scenes import EVERYWHERE, labelled, road

from pc_perception import Pipeline
from pc_perception.classes import ROAD, SIDEWALK, STREET, TERRAIN, Classes
from pc_perception.errors import ConfigError
from pc_perception.evaluation.scoring import score_placements
from pc_perception.evaluation.truth import true_scans
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import InputOptions
from pc_perception.files.datasets import labelled_clouds
from pc_perception.pipeline.filters import make_filter, presets_for
from pc_perception.simulator import SENSORS
from pc_perception.simulator.returns import Faults
from pc_perception.simulator.scans import scan_of
from pc_perception.simulator.solids import Surface
from pc_perception.simulator.things import clutter, people

LABELS = np.array([0, 0, 3, 7, 8, 9, 9, 10, 255], np.uint8)
CONFIDENCE = np.array([0.99, 0.3, 0.9, 0.2, 0.9, 0.9, 0.5, 0.9, 0], np.float32)


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("static", {"whole_objects": False}, [1, 1, 1, 0, 0, 0, 0, 1, 0]),
        ("obstacles", {}, [0, 1, 1, 1, 1, 1, 1, 0, 0]),
        ("static", {"keep": ["person"], "min_confidence": 0.7}, [0, 0, 0, 0, 0, 1, 0, 0, 0]),
    ],
)
def test_what_each_filter_keeps(name, given, expected):
    cloud = labelled(np.ones((len(LABELS), 3)), LABELS, CONFIDENCE)
    assert make_filter(name, given, STREET).keeps(cloud).tolist() == expected


def test_other_models_get_the_presets_for_the_classes_that_they_have():
    ten = Classes(STREET.names[:10], STREET.colours[:10])
    assert presets_for(ten)["obstacles"].drop == ["road", "sidewalk", "terrain"]
    own = presets_for(Classes(("ground", "other"), STREET.colours[:2]))
    assert (list(own), own["obstacles"].ground_height_m) == (["obstacles"], 0.07)


def test_an_unknown_filter_is_named(segmenter, xyz):
    with pytest.raises(ConfigError, match="the filters are static, obstacles"):
        Pipeline(segmenter).process(xyz[:99]).kept("obstacle")


def guarded(site, sensor, called=None, origin=0, **given):
    """The scan, and what `obstacles` keeps of its true labels, or if all are `called` one."""
    scan = scan_of(site, SENSORS[sensor], 1.0, np.eye(3), Faults())
    xyz = np.stack([scan[axis] for axis in "xyz"], axis=1) + origin
    labels = scan["label"] if called is None else np.full(len(scan), called)
    return scan, make_filter("obstacles", given, STREET).keeps(labelled(xyz, labels))


@pytest.mark.parametrize("origin", [0, np.array([456_000.0, 5_428_000.0, 115.0])])
@pytest.mark.parametrize("sensor", ["spinning32", "spinning64", "mid360_inverted"])
@pytest.mark.parametrize("make", [clutter.parcel, clutter.bare_pallet, clutter.tyre, people.lying])
def test_low_things_stay_even_if_they_are_called_road(make, sensor, origin):
    site = road()
    for bearing, distance in enumerate((4, 5, 6, 7, 8)):
        x, y = distance * np.cos(bearing), distance * np.sin(bearing)
        site.stand(make(site.dice), x, y, site.dice.heading())
    scan, kept = guarded(site, sensor, ROAD, origin)
    assert kept[(scan["label"] != ROAD) & (scan["z"] > 0.08 - 1)].mean() > 0.9
    assert kept[scan["label"] == ROAD].mean() < 0.001


def test_the_height_is_a_parameter():
    site = road()
    site.stand(clutter.bare_pallet(site.dice), 5, 0, 0)
    shares = [
        guarded(site, "spinning64", ROAD, ground_height_m=h)[1].mean() for h in (0.07, 0.2, 0)
    ]
    assert shares[0] > 0 == shares[1] == shares[2]


@pytest.mark.parametrize("sensor", ["spinning32", "spinning64"])
def test_a_ramp_a_kerb_and_a_lawn_are_ground(sensor):
    site = road()
    run = 12
    site.fixed.slope(Surface(ROAD, 0.3), (3, 0, 0), (run, 30, run * np.tan(np.radians(12))), 0)
    site.fixed.slab(Surface(SIDEWALK, 0.3), (-7, -5), EVERYWHERE, 0.13)
    site.fixed.slab(Surface(TERRAIN, 0.4, rough_m=0.1, lumps_m=0.02), (-60, -7), EVERYWHERE, 0.18)
    scan, kept = guarded(site, sensor)
    near = np.hypot(scan["x"], scan["y"]) < 14
    for part in (scan["x"] > 3, np.abs(scan["x"] + 6.1) < 0.8, scan["label"] == TERRAIN):
        assert kept[near & part].mean() < 0.03


def test_nothing_low_vanishes_from_real_streets(segmenter, data):
    clouds = labelled_clouds(data / "val/semantickitti", InputOptions(), ExitStack(), None)
    scans = list(true_scans(Pipeline(segmenter), clouds, ClassMap.load("semantickitti")))
    found = score_placements(segmenter, scans[::3])
    assert found["paving_in_obstacles"] < 3
    for kind, figures in found["placements"].items():
        assert (figures["vanished"], figures["points_kept"] > 90) == (0, True), kind
