import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pc_perception import Mount, Segmenter
from pc_perception.cloud.encoding import encode
from pc_perception.cloud.mount import rotation_from_rpy
from pc_perception.errors import BackendError, CloudError, ConfigError
from pc_perception.runtime.backends import gpu_is_present
from pc_perception.runtime.splitting import MAX_VOXELS, pieces
from pc_perception.simulator import SENSORS, simulate


def test_results_are_as_documented(segmenter, xyz):
    result = segmenter.segment(xyz)
    assert (result.labels.dtype, result.confidence.dtype) == (np.uint8, np.float32)
    assert result.labels.shape == result.confidence.shape == (len(xyz),)
    assert result.labels.max() < len(segmenter.class_names) == 12
    assert 1 / 12 <= result.confidence.min() <= result.confidence.max() <= 1


def test_invalid_points_get_255_and_change_no_other(segmenter, xyz, scan, labels):
    bad = [[0, 0, 0], [np.nan, 1, 1], [1, np.inf, 1], [1, 1, -np.inf]] * 500
    intensity = np.concatenate([np.full(2000, 7.0), scan["intensity"]])
    result = segmenter.segment(np.concatenate([bad, xyz]), intensity)
    assert (result.labels[:2000] == 255).all()
    assert not result.confidence[:2000].any()
    assert (result.labels[2000:] == labels).all()
    assert (segmenter.segment(bad).labels == 255).all()


@pytest.mark.parametrize("count", [0, 1, 2, MAX_VOXELS, MAX_VOXELS + 1, 1_000_000])
def test_every_point_of_any_size_of_cloud_gets_a_class(segmenter, xyz, count):
    labels = segmenter.segment(np.resize(xyz, (count, 3))).labels
    assert len(labels) == count
    assert (labels < 12).all()


def test_absurd_coordinates_get_a_class_and_change_no_other(segmenter, xyz):
    far = [[3e38, 1, 1], [-1e300, 1e300, 5], [1e9, -1e9, 1e9]]
    labels = segmenter.segment(np.concatenate([far, xyz])).labels
    assert (labels[:3] < 12).all()
    assert (labels[3:] == segmenter.segment(xyz).labels).all()


@pytest.mark.parametrize("scale", [255, 3000, 1e-3])
def test_the_scale_of_intensity_does_not_matter(segmenter, xyz, scan, labels, scale):
    assert np.mean(segmenter.segment(xyz, scan["intensity"] * scale).labels == labels) > 0.99


def test_a_constant_intensity_counts_as_none_and_labels_hold(segmenter, xyz, labels):
    without = segmenter.segment(xyz).labels
    assert (segmenter.segment(xyz, np.full(len(xyz), 9)).labels == without).all()
    assert np.mean(without == labels) > 0.85


@pytest.mark.parametrize("sensor", SENSORS)
def test_each_sensor_is_labelled_well(segmenter, sensor):
    scan = simulate(1_000_002, sensor)
    assert np.mean(segmenter.segment_records(scan).labels == scan["label"]) > 0.75


@pytest.mark.parametrize("height_m", [0.4, 1.2, 1.73])
def test_mount_height_and_origin_do_not_matter(segmenter, height_m):
    accuracies = []
    for seed in range(1_000_000, 1_000_008):
        scan = simulate(seed, "spinning32", height_m)
        before = scan.copy()
        about_the_sensor = segmenter.segment_records(scan).labels == scan["label"]
        assert (scan == before).all()
        scan["z"] += height_m
        about_the_ground = segmenter.segment_records(scan).labels == scan["label"]
        accuracies.append([about_the_sensor.mean(), about_the_ground.mean()])
    assert (np.mean(accuracies, axis=0) > 0.75).all()


def test_map_coordinates_lose_nothing(segmenter, xyz, scan, labels):
    moved = xyz + np.array([627_285.0, 4_841_945.0, 140.0])  # whole blocks
    assert np.mean(segmenter.segment(moved, scan["intensity"]).labels == labels) > 0.995


def test_a_mount_levels_and_hides_the_body(segmenter, upside_down, labels):
    mount = Mount(rotation_from_rpy(180, 0, 0))
    assert np.mean(segmenter.segment_records(upside_down, mount).labels == labels) > 0.999
    boxed = segmenter.segment([[1, 1, 1], [3, 1, 1]], mount=Mount(body_box_m=(0, 0, 0, 2, 2, 2)))
    assert (boxed.labels == 255).tolist() == [True, False]


def test_order_and_threads_change_nothing(xyz, scan, labels):
    order = np.random.default_rng(0).permutation(len(xyz))
    for threads in (1, 3):
        with Segmenter(backend="cpu", threads=threads) as other:
            assert (
                other.segment(xyz[order], scan["intensity"][order]).labels == labels[order]
            ).all()


def test_calls_from_many_threads_take_turns(segmenter, scan):
    parts = [scan[::step] for step in (1, 2, 3, 5)] * 2
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(segmenter.segment_records, parts))
    for part, result in zip(parts, results, strict=True):
        assert (result.labels == segmenter.segment_records(part).labels).all()


def test_pieces_agree_with_one_pass(segmenter):
    scan = simulate(1_000_004, "spinning32")
    points = encode(np.stack([scan[axis] for axis in "xyz"], axis=1), scan["intensity"])
    points[::97, 3] = -1
    cut = list(pieces(points, 20_000))
    assert len(cut) > 4
    owned = np.sort(np.concatenate([rows[:own] for rows, own in cut]))
    assert (owned == np.flatnonzero(points[:, 3] >= 0)).all()
    whole, split = segmenter.segment_encoded(points), segmenter.segment_encoded(points, 20_000)
    assert np.mean(whole.labels == split.labels) >= 0.99


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((5, 4)),), r"shape \(N, 3\), not \(5, 4\)"),
        (([[1, 2, 3], [1]],), "not a rectangular array|not object"),
        (([["a", "b", "c"]],), "real numbers"),
        ((np.ones((5, 3)), np.ones(4)), r"intensity must have shape \(5,\)"),
    ],
)
def test_bad_arrays_are_named(segmenter, arguments, cause):
    with pytest.raises(CloudError, match=cause):
        segmenter.segment(*arguments)


def test_bad_settings_are_named():
    for settings in ({"backend": "gpu"}, {"threads": 0}, {"backend": "cpu", "precision": "fp16"}):
        with pytest.raises(ConfigError, match=str(list(settings.values())[-1])):
            Segmenter(**settings)
    with Segmenter(backend="cpu") as closed:
        pass
    with pytest.raises(BackendError, match="closed"):
        closed.segment([[1, 2, 3]])


@pytest.mark.skipif(gpu_is_present(), reason="needs a machine without TensorRT")
def test_tensorrt_never_falls_back():
    with pytest.raises(BackendError, match=r"tensorrt cannot be imported.*install"):
        Segmenter(backend="tensorrt")


def test_running_needs_neither_torch_nor_ros():
    script = (
        "import sys, pc_perception; pc_perception.Segmenter(backend='cpu').segment([[1, 2, 3]]);"
        "sys.exit(bool({'torch', 'rclpy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
