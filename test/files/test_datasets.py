import json
import multiprocessing
from contextlib import ExitStack

import numpy as np
import plyfile
import pytest
from support import bags

from pc_perception.classes import STREET, Classes
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.errors import ConfigError, FileError
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import InputOptions
from pc_perception.files.datasets import labelled_frames
from pc_perception.files.formats import read_scan


def load(root, **options):
    with ExitStack() as stack:
        return [frame.load() for frame in labelled_frames(root, InputOptions(), stack, **options)]


def test_semantickitti_drops_instances_and_unlabelled_sequences(tmp_path, plain):
    for folder in ("00/velodyne", "00/labels", "11/velodyne"):
        (tmp_path / folder).mkdir(parents=True)
    for sequence in ("00", "11"):
        plain[:2].tofile(tmp_path / sequence / "velodyne/000000.bin")
    np.array([40, 7 << 16 | 10], "<u4").tofile(tmp_path / "00/labels/000000.label")
    assert [cloud.ids.tolist() for cloud in load(tmp_path)] == [[40, 10]]
    np.array([40], "<u4").tofile(tmp_path / "00/labels/000000.label")
    with pytest.raises(FileError, match="1 labels for 2 points"):
        load(tmp_path)


def test_toronto_3d_and_cloudcompare_fields(tmp_path):
    kinds = [(n, "f8") for n in "xyz"] + [("scalar_Intensity", "f4"), ("scalar_Label", "f4")]
    rows = np.array([(627285.123, 4841948.456, 1, 3, 7), (627286, 4841949, 2, 9, np.nan)], kinds)
    for name in ("L001", "L002"):
        plyfile.PlyData([plyfile.PlyElement.describe(rows, "vertex")]).write(
            tmp_path / f"{name}.ply"
        )
    (cloud,) = load(tmp_path, exclude=("L002.ply",))
    assert (cloud.name, cloud.ids.tolist()) == ("L001.ply", [7, -1])
    assert xyz_of(cloud.scan.records)[0, 1] == 4841948.456
    assert intensity_of(cloud.scan.records).tolist() == [3, 9]


def test_nuscenes_lidarseg(tmp_path):
    (tables := tmp_path / "v1.0-mini").mkdir()
    (tables / "lidarseg.json").write_text(json.dumps([{"sample_data_token": "t", "filename": "l"}]))
    (tables / "sample_data.json").write_text(json.dumps([{"token": "t", "filename": "s.pcd.bin"}]))
    np.arange(10, dtype="f4").tofile(tmp_path / "s.pcd.bin")
    (tmp_path / "l").write_bytes(bytes([24, 17]))
    (cloud,) = load(tmp_path)
    assert (cloud.ids.tolist(), cloud.scan.records["x"].tolist()) == ([24, 17], [0, 5])


@pytest.mark.parametrize("form", ["sqlite", "mcap", "ros1"])
def test_a_labelled_bag_is_read_at_random(tmp_path, scan, form):
    parts = [scan[:50].copy(), scan[-70:].copy()]
    clouds = load(bags.write(tmp_path / "bag", parts, form))
    assert [c.ids.tolist() for c in clouds] == [part["label"].tolist() for part in parts]


def test_an_id_may_stand_for_a_set_of_classes():
    sets = ClassMap.load("nuscenes").class_sets(np.array([24, 28, 0, -1]), STREET)
    assert sets.tolist() == [1, 0b100001011000, 0, 0]


def test_a_shipped_map_serves_a_model_of_ten_classes():
    ten = Classes(STREET.names[:10], STREET.colours[:10])
    class_map = ClassMap.load("nuscenes")
    assert class_map.class_sets(np.array([28, 12]), ten).tolist() == [0b1011000, 0]
    assert class_map.groups(ten)["manmade"] == ["building", "fence", "pole"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_class_map_as_editors_save_it(tmp_path, encoding):
    text = "# café\r\nclasses:\r\n  road: 010\r\n  person: [1, 2]"
    (tmp_path / "map.yaml").write_bytes(text.encode(encoding))
    assert ClassMap.load(tmp_path / "map.yaml").classes == {"road": [10], "person": [1, 2]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("classes: {road: 1, road: 2}", "duplicate key"),
        ("clases: {road: 1}", "clases: Extra inputs"),
        ("classes: {road: [one]}", "classes.road.0"),
        ("format_version: 3\nclasses: {road: 1}", "format_version"),
        ("classes: !!python/name:os.system", "cannot read"),
        ("", "file: Input should be"),
    ],
)
def test_a_bad_class_map_names_its_fault(tmp_path, text, cause):
    (tmp_path / "map.yaml").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        ClassMap.load(tmp_path / "map.yaml")


def test_a_forked_loader_reads_laz_after_its_parent_has(cli, tmp_path, plain):
    np.tile(plain, 5).tofile("scan.bin")  # several chunks, which are read in parallel
    assert cli("segment", "scan.bin", "-o", "scan.laz")[0] == 0
    read_scan(tmp_path / "scan.laz")
    loader = multiprocessing.get_context("fork").Process(
        target=read_scan, args=[tmp_path / "scan.laz"], daemon=True
    )
    loader.start()
    loader.join(30)
    assert loader.exitcode == 0
