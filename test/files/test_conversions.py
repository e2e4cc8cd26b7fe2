"""No conversion moves a point, or drops a field, a record or a topic without saying so."""

import json
import struct
from pathlib import Path

import laspy
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer
from support import bags

from pc_perception.cloud.fields import column, xyz_of
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.cloud.records import from_columns
from pc_perception.errors import FileError
from pc_perception.files.formats import read_scan

UTM = np.array([456_000.0, 5_428_000.0, 100.0])
STEP_M = 0.001
PLY_TYPES = "property float x\nproperty float y\nproperty float z\n"
PCD_HEADER = "FIELDS {}\nSIZE {}\nTYPE {}\nCOUNT {}\nWIDTH {n}\nHEIGHT 1\nPOINTS {n}\nDATA {}\n"


def save(path, table, version="1.4"):
    """x, y, z, intensity and `heat`, to a millimetre, without the package's writers."""
    rows = "".join("{:.3f} {:.3f} {:.3f} {:.0f} {}\n".format(*row) for row in table)
    names = ("x", "y", "z", "intensity", "heat")
    if path.suffix in (".las", ".laz"):
        header = laspy.LasHeader(point_format=1, version=version)
        header.scales, header.offsets = [STEP_M] * 3, table[0, :3].round()
        header.add_extra_dims([laspy.ExtraBytesParams("heat", "f4")])
        las = laspy.LasData(header)
        las.x, las.y, las.z = table[:, :3].T
        las.intensity, las["heat"] = table[:, 3].astype(np.uint16), table[:, 4]
        las.write(path)
    elif path.suffix == ".ply":
        more = "property float intensity\nproperty float heat\nend_header\n"
        path.write_text(
            f"ply\nformat ascii 1.0\nelement vertex {len(table)}\n{PLY_TYPES}{more}{rows}"
        )
    elif path.suffix == ".pcd":
        lines = (" ".join(names), "4 4 4 4 4", "F F F F F", "1 1 1 1 1", "ascii")
        path.write_text(PCD_HEADER.format(*lines, n=len(table)) + rows)
    elif path.suffix == ".npy":
        np.save(path, from_columns(dict(zip(names, table.T, strict=True))))
    else:
        path.write_text(f"{' '.join(names)}\n{rows}".replace(" ", ","))
    return path


def random_table(seed, origin=0):
    rng = np.random.default_rng(seed)
    xyz = (rng.uniform(-20, 20, (200, 3)) + origin).round(3)
    return np.column_stack([xyz, rng.integers(0, 255, 200), rng.integers(0, 99, 200) / 4])


def loaded(path):
    if path.suffix in ("", ".mcap"):
        return decode(bags.read(path)["/points"][0][1])
    return read_scan(path).records


@pytest.mark.parametrize("target", [".pcd", ".ply", ".las", ".laz", ".mcap", ""])
@pytest.mark.parametrize("source", [".pcd", ".ply", ".las", ".laz", ".csv", ".npy"])
def test_every_pair_of_formats_keeps_points_and_fields(cli, segmenter, monkeypatch, source, target):
    monkeypatch.setattr("pc_perception.labelling.pool.Segmenter", lambda **_: segmenter)
    monkeypatch.setattr(segmenter, "close", lambda: None)
    for seed, origin in enumerate((0, UTM)):
        table = random_table(seed, origin)
        out = Path(f"out{seed}{target}")
        assert cli("segment", save(Path(f"in{source}"), table), "-o", out)[0] == 0
        records = loaded(out)
        assert np.abs(xyz_of(records) - table[:, :3]).max() <= STEP_M / 2
        assert (column(records, "intensity") == table[:, 3]).all()
        assert (column(records, "heat") == table[:, 4]).all()
        if target == ".pcd" and source != ".npy":
            assert records["x"].dtype == (np.float64 if seed else np.float32)


def test_a_ply_has_cloudcompares_scalar_fields_and_its_intensity_reaches_las(cli):
    text = save(Path("in.ply"), table := random_table(0)).read_text()
    Path("in.ply").write_text(text.replace("intensity", "scalar_Intensity"))
    for out in ("out.ply", "out.las"):
        assert cli("segment", "in.ply", "-o", out)[0] == 0
    records = read_scan(Path("out.ply")).records
    assert (records["scalar_label"] == records["label"]).all()
    assert (records["scalar_confidence"] == records["confidence"]).all()
    las = laspy.read("out.las")
    assert (las.intensity == table[:, 3]).all()
    assert las.header.global_encoding.wkt


def test_padding_of_no_bytes_is_read(tmp_path):
    header = PCD_HEADER.format("x _ y z", "4 1 4 4", "F U F F", "1 0 1 1", "binary", n=1)
    (path := tmp_path / "a.pcd").write_bytes(header.encode() + struct.pack("<3f", 1, 2, 3))
    assert read_scan(path).records.tolist() == [(1, 2, 3)]


def test_a_pcd_with_commas_is_refused_in_plain_words(tmp_path):
    header = PCD_HEADER.format("x y z", "4 4 4", "F F F", "1 1 1", "ascii", n=1)
    (path := tmp_path / "a.pcd").write_text(header + "1,2,3\n")
    with pytest.raises(FileError, match="with spaces between") as raised:
        read_scan(path)
    assert "usecols" not in str(raised.value)


def patched(path, offset, value):
    data = bytearray(path.read_bytes())
    data[offset] = value
    path.write_bytes(data)
    return path


def test_las_1_0_is_written_and_waveforms_are_never_lost(cli):
    minor_version, global_encoding, internal_waveforms = 25, 6, 2
    old = patched(save(Path("old.las"), random_table(0), "1.1"), minor_version, 0)
    assert cli("segment", old, "-o", "out.las")[0] == 0
    assert (xyz_of(loaded(Path("out.las"))) == xyz_of(loaded(old))).all()
    waves = save(Path("waves.las"), random_table(0), "1.3")
    patched(waves, global_encoding, internal_waveforms)
    assert "waveforms" in cli("segment", waves, "-o", "no.las")[2]
    assert not Path("no.las").exists()


def test_the_first_laszips_compression_is_named(tmp_path):
    path = save(tmp_path / "a.laz", random_table(0))
    compressor = path.read_bytes().index(b"laszip encoded") + 52
    with pytest.raises(FileError, match="LASzip 1"):
        read_scan(patched(path, compressor, 1))


def test_an_mcap_output_keeps_what_is_not_ros_and_a_sqlite_one_says_so(cli, plain, labels):
    source = next(bags.write(Path("bag"), [plain], "mcap").glob("*.mcap"))
    with source.open("rb") as old, Path("in.mcap").open("wb") as new:
        writer = Writer(new)
        writer.start("ros2")
        for schema, channel, message in make_reader(old).iter_messages():
            kind = writer.register_schema(schema.name, schema.encoding, schema.data)
            number = writer.register_channel(channel.topic, "cdr", kind)
            writer.add_message(number, message.log_time, message.data, message.log_time)
        writer.add_message(writer.register_channel("/battery", "json", 0), 5, b'{"v": 24}', 5)
        writer.add_attachment(1, 1, "mount.txt", "text/plain", b"level")
        writer.finish()
    assert (
        "only an .mcap output keeps /battery, mount.txt" in cli("segment", "in.mcap", "-o", "a")[1]
    )
    for _ in range(2):
        assert cli("segment", "in.mcap", "-o", "out.mcap", "--force")[0] == 0
    with Path("out.mcap").open("rb") as file:
        reader = make_reader(file)
        found = {channel.topic: message.data for _, channel, message in reader.iter_messages()}
        assert [attachment.data for attachment in reader.iter_attachments()] == [b"level"]
    assert json.loads(found["/battery"]) == {"v": 24}
    assert (decode(bags.ROS2.deserialize_cdr(found["/lidar"], bags.CLOUD))["label"] == labels).all()
    assert "leaves it be" in cli("segment", "out.mcap", "-o", "in.mcap", "--force")[2]


@pytest.mark.parametrize("out", ["out.pcd", "out.ply", "out.laz", "out"])
def test_our_predictions_are_not_the_truth(cli, scan, plain, out):
    def miou(path):
        assert cli("evaluate", path, "--label-field", "label", "-o", "report", "--force")[0] == 0
        return json.loads(Path("report/report.json").read_text())["scores"]["miou"]

    np.save("true.npy", scan)
    np.save("plain.npy", plain)
    cli("segment", "true.npy", "-o", out)
    assert miou(out) == pytest.approx(miou("true.npy"), abs=3)
    if out != "out.laz":  # which always has a `classification`
        cli("segment", "plain.npy", "-o", out, "--force")
        error = cli("evaluate", out, "--class-map", "semantickitti", "-o", "other")[2]
        assert "our own prediction" in error


def test_a_fault_while_labelling_is_not_blamed_on_the_output(cli, plain, monkeypatch):
    def fail(*_):
        raise ZeroDivisionError("in a step")

    monkeypatch.setattr("pc_perception.Pipeline.process_cloud", fail)
    plain.tofile("in.bin")
    error = cli("segment", "in.bin", "-o", "out.pcd")[2]
    assert "cannot label" in error
    assert "ZeroDivisionError('in a step')" in error
