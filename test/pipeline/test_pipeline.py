import numpy as np
import pytest

from pc_perception import Pipeline
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.records import from_columns
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.errors import CloudError, ConfigError
from pc_perception.simulator import simulate

UTM = np.array([456_000.0, 5_428_000.0, 115.0])


def kinds(frame):
    return [doubt.kind for doubt in frame.doubts]


def test_it_labels_as_the_segmenter_does_and_needs_none(xyz, scan, labels):
    frame = Pipeline().process(xyz, scan["intensity"])
    assert np.mean(frame.labels == labels) > 0.999
    assert frame.confidence.shape == frame.kept("obstacles").shape == (len(xyz),)


@pytest.mark.parametrize("points", [np.empty((0, 3)), np.zeros((9, 3)), [[1, 2, 3]], [[3e38] * 3]])
def test_the_least_of_clouds(segmenter, points):
    frame = Pipeline(segmenter).process(points)
    assert len(frame.labels) == len(frame.kept("obstacles")) == len(points)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pose": np.eye(3)}, r"shape \(4, 4\)"),
        ({"pose": np.full((4, 4), np.nan)}, "not finite"),
        ({"pose": np.diag([2, 2, 2, 1])}, "not rigid"),
        ({"pose": np.diag([1, -1, 1, 1])}, "not rigid"),
        ({"stamp_s": np.nan}, "the stamp is nan"),
    ],
)
def test_bad_input_is_named_and_the_next_cloud_served(segmenter, xyz, scan, labels, options, cause):
    pipeline = Pipeline(segmenter)
    with pytest.raises(CloudError, match=cause):
        pipeline.process(xyz, **options)
    assert (pipeline.process(xyz, scan["intensity"]).labels == labels).all()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"min_range": 1}, "min_range: Extra inputs"),
        ({"min_range_m": 5, "max_range_m": 2}, "must be above"),
        ({"units": "yards"}, "units: Input should be"),
        ({"filters": ["mine"]}, "needs `drop` or `keep`"),
        ({"filter": {"mine": {"drop": ["road"], "keep": ["pole"]}}}, "either `drop` or `keep`"),
    ],
)
def test_bad_settings_are_named(segmenter, settings, cause):
    with pytest.raises(ConfigError, match=cause):
        Pipeline(segmenter, **settings)


def test_misses_that_were_moved_with_the_cloud_are_invalid(segmenter, xyz):
    moved = xyz + np.float32([0.3, 0, 1.73])
    pile = np.tile(np.float32([0.3, 0, 1.73]), (6000, 1))
    order = np.random.default_rng(0).permutation(2 * len(xyz) + len(pile))
    frame = Pipeline(segmenter).process(np.concatenate([moved, moved, pile])[order])
    assert ((frame.labels == 255) == (order >= 2 * len(xyz))).all()
    assert not frame.doubts


def test_misses_at_the_greatest_range_can_be_excluded(segmenter, xyz):
    distance = np.linalg.norm(xyz, axis=1)
    missed = xyz[::5] / distance[::5, None] * 100
    frame = Pipeline(segmenter, min_range_m=8, max_range_m=100).process(np.vstack([xyz, missed]))
    assert (frame.labels[len(xyz) :] == 255).all()
    clear = np.abs(distance - 8) > 0.01
    assert ((frame.labels[: len(xyz)] == 255) == (distance < 8))[clear].all()


def test_a_setting_names_the_intensity_field_or_none(segmenter, plain, xyz, labels):
    columns = {name: plain[name] for name in "xyz"} | {"intensity": xyz[:, 0]}
    cloud = Cloud(Scan(from_columns(columns | {"shine": plain["intensity"]})))

    def labelled(field):
        return Pipeline(segmenter, intensity_field=field).process_cloud(cloud).labels

    assert (labelled("shine") == labels).all()
    assert (labelled("none") == segmenter.segment(xyz).labels).all()
    with pytest.raises(CloudError, match="no 'gloss' field"):
        labelled("gloss")


def test_slices_of_a_turn_are_told_and_a_forward_sensor_is_not(segmenter, xyz):
    wedge = np.degrees(np.arctan2(xyz[:, 1], xyz[:, 0])) // 10
    pipeline = Pipeline(segmenter)
    assert [kinds(pipeline.process(xyz[wedge == k])) for k in range(3)] == [[], [], ["slices"]]
    pipeline = Pipeline(segmenter)
    assert not any(kinds(pipeline.process(xyz[np.abs(wedge - k % 2) < 4])) for k in range(4))


def test_float32_map_coordinates_are_told_by_what_they_lost(segmenter, xyz):
    (doubt,) = Pipeline(segmenter).process((xyz + UTM).astype(np.float32)).doubts
    assert "steps of 50 cm" in doubt.text
    assert not Pipeline(segmenter).process(xyz + UTM).doubts


@pytest.mark.parametrize(
    ("units", "metres", "origin", "words"),
    [("mm", 0.001, 0, "millimetres"), ("ft", 0.3048, 0, "feet"), ("ft", 0.3048, UTM, "feet")],
)
def test_other_units_are_noticed_and_a_setting_reads_them(segmenter, units, metres, origin, words):
    scan = simulate(1_000_003, "spinning16")  # feet show only with ground in view all round
    xyz = xyz_of(scan)
    labels = segmenter.segment_records(scan).labels
    scaled = (xyz.astype(float) + origin) / metres
    assert words in Pipeline(segmenter).process(scaled).doubts[0].text
    frame = Pipeline(segmenter, units=units).process(scaled, scan["intensity"])
    assert not frame.doubts
    assert np.mean(frame.labels == labels) > 0.99


def test_degrees_are_refused(segmenter, xyz):
    with pytest.raises(CloudError, match="longitude and latitude"):
        Pipeline(segmenter).process(xyz / (73_000, 111_000, 1) + (8.4, 49.0, 115))
