import laspy
import numpy as np
import plyfile
import pypcd4
import pyproj
import pytest
from PIL import Image

from pc_perception.cloud.fields import xyz_of
from pc_perception.files.formats import read_scan

UTM = np.array([627_285.0, 4_841_945.0, 140.0])


def pcd_text(fields, rows, **header):
    count = len(fields.split())
    lines = {"VERSION": ".7", "FIELDS": fields, "SIZE": "4 " * count, "TYPE": "F " * count}
    lines |= {"COUNT": "1 " * count, "WIDTH": len(rows), "HEIGHT": 1, "POINTS": len(rows)} | header
    head = [f"{key} {value}".strip() for key, value in lines.items() if value is not None]
    return "\n".join(["# .PCD v0.7", *head, "DATA ascii", *rows, ""])


def las_of(xyz, intensity, crs=None, point_format=6):
    header = laspy.LasHeader(point_format=point_format, version="1.4")
    header.offsets, header.scales = xyz.mean(axis=0).round(), np.full(3, 1e-5)
    if crs:
        header.add_crs(pyproj.CRS.from_user_input(crs))
    las = laspy.LasData(header)
    las.x, las.y, las.z = xyz.T
    las.intensity = (intensity * 65535).astype(np.uint16)
    return las


def write_input(path, form, records):
    if form == "bin":
        records.tofile(path)
    elif form.startswith("pcd"):
        cloud = pypcd4.PointCloud.from_xyzi_points(records.view("f4").reshape(-1, 4))
        cloud.save(path, pypcd4.Encoding(form[4:]))
    elif form.startswith("ply"):
        element = plyfile.PlyElement.describe(records.copy(), "vertex")
        plyfile.PlyData([element], text=form == "ply-text", byte_order=">").write(str(path))
    else:
        las_of(xyz_of(records).astype(float), records["intensity"]).write(path)


@pytest.mark.parametrize(
    "form",
    ["bin", "pcd-ascii", "pcd-binary", "pcd-binary_compressed", "ply", "ply-text", "las", "laz"],
)
def test_each_input_gives_the_same_labels(cli, tmp_path, plain, labels, form):
    write_input(path := tmp_path / f"a scan é.{form[:3]}", form, plain)
    assert cli("segment", path, "-o", "out.label")[0] == 0
    assert np.mean(np.fromfile("out.label", "<u4") == labels) > 0.99


@pytest.mark.parametrize("suffix", ["pcd", "ply", "las", "laz"])
def test_each_output_keeps_map_coordinates_and_other_fields(
    cli, tmp_path, xyz, scan, labels, suffix
):
    kinds = [(name, "f8") for name in "xyz"] + [
        ("intensity", "f4"),
        ("ring", "u2"),
        ("label", "u1"),
    ]
    columns = [*(xyz + UTM).T, scan["intensity"], np.arange(len(xyz)), scan["label"]]
    records = np.rec.fromarrays(columns, kinds)
    plyfile.PlyData([plyfile.PlyElement.describe(records, "vertex")]).write("in.ply")
    assert cli("segment", "in.ply", "-o", f"out.{suffix}")[0] == 0
    out = read_scan(tmp_path / f"out.{suffix}").records
    assert np.abs(xyz_of(out) - (xyz + UTM)).max() < 1e-4
    assert (out["ring"] == records["ring"]).all()
    assert (out["input_label"] == scan["label"]).all()
    assert np.mean(out["label"] == labels) > 0.995


def test_a_picture_shows_the_class_colours(cli, plain, segmenter):
    plain.tofile("in.bin")
    assert cli("segment", "in.bin", "-o", "out.png")[0] == 0
    image = Image.open("out.png").convert("RGB")
    assert {segmenter.classes.colours[k] for k in (0, 3)} < {c for _, c in image.getcolors(1 << 20)}


def test_las_keeps_its_classification_and_system_and_feet_are_understood(cli, xyz, scan, labels):
    las = las_of(xyz.astype(float) / 0.3048, scan["intensity"], "EPSG:2992")
    las.classification = np.full(len(xyz), 6)
    las.write("in.laz")
    for source, target in (("in.laz", "once.laz"), ("once.laz", "twice.las")):
        assert cli("segment", source, "-o", target)[0] == 0
    out = laspy.read("twice.las")
    assert out.header.parse_crs().to_epsg() == 2992
    assert all((np.array(out[n]) == np.array(las[n])).all() for n in ("X", "Z", "classification"))
    assert (out.input_label == out.label).all()
    assert np.mean(out.label == labels) > 0.99


def test_degrees_are_refused(cli, xyz, scan):
    las_of(xyz.astype(float) / 1e4, scan["intensity"], "EPSG:4326").write("in.las")
    assert "project them" in cli("segment", "in.las", "-o", "out.las")[2]


@pytest.mark.parametrize(
    "text",
    [
        pcd_text("x y z", ["1 2 3", "4 5 6"], WIDTH=0, HEIGHT=0),
        pcd_text("x y z", ["1 2 3", "4 5 6"], COUNT=None),
        pcd_text("z intensity y x", ["3 0 2 1", "6 0 5 4"]),
        pcd_text("x _ y z _", ["1 0 2 3 0", "4 0 5 6 0"]),
        pcd_text("x h y z", ["1 7 7 2 3", "4 7 7 5 6"], COUNT="1 2 1 1"),
        pcd_text("x y z", ["1\t2   3 ", "\n 4 5 6e0"]).replace("\n", "\r\n"),
        "\ufeff" + pcd_text("x y z", ["1 2 3", "4 5 6"]).rstrip(),
    ],
    ids=["width 0", "no count", "any order", "padding", "count 2", "white space", "bom"],
)
def test_pcd_as_tools_write_it(tmp_path, text):
    (tmp_path / "a.PCD").write_bytes(text.encode())
    assert xyz_of(read_scan(tmp_path / "a.PCD").records).tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize("text", [False, True])
def test_a_ply_header_with_accents_and_trailing_spaces(cli, tmp_path, plain, xyz, text):
    element = plyfile.PlyElement.describe(plain[:9].copy(), "vertex")
    plyfile.PlyData([element], text=text, comments=["by NAME"]).write(path := tmp_path / "a.ply")
    content = path.read_bytes().replace(b"ply\n", b"ply \r\n").replace(b"NAME", "Zoë ".encode())
    path.write_bytes(content)
    assert cli("segment", path, "-o", "b.ply")[0] == 0
    assert (xyz_of(read_scan(tmp_path / "b.ply").records) == xyz[:9]).all()


def test_text_map_coordinates_keep_their_digits(tmp_path):
    (tmp_path / "a.pcd").write_text(pcd_text("x y z", ["627285.123 4841945.456 1"]))
    assert read_scan(tmp_path / "a.pcd").records["y"][0] == 4841945.456


def test_an_organised_pcd_keeps_its_shape_and_invalid_points(cli, tmp_path):
    rows = ["1 2 3", "nan nan nan", "0 0 0", "4 5 6"]
    (tmp_path / "a.pcd").write_text(pcd_text("x y z", rows, WIDTH=2, HEIGHT=2))
    for suffix in ("pcd", "ply", "las"):
        assert cli("segment", "a.pcd", "-o", f"b.{suffix}")[0] == 0
        labels = read_scan(tmp_path / f"b.{suffix}").records["label"]
        assert (labels == 255).tolist() == [False, True, True, False]
    assert read_scan(tmp_path / "b.pcd").height == 2


@pytest.mark.parametrize("suffix", ["pcd", "ply", "laz", "label", "png"])
def test_an_empty_scan_gives_an_empty_output(cli, tmp_path, suffix):
    (tmp_path / "a.pcd").write_text(pcd_text("x y z", []))
    assert cli("segment", "a.pcd", "-o", f"b.{suffix}")[0] == 0
    if suffix not in ("label", "png"):
        assert len(read_scan(tmp_path / f"b.{suffix}").records["label"]) == 0


def test_nuscenes_is_told_from_kitti_by_content(tmp_path, plain, xyz):
    five = np.column_stack([plain.view("f4").reshape(-1, 4), np.arange(len(plain)) % 32])[:2000]
    five.astype("f4").tofile(tmp_path / "five.bin")
    plain[:2000].tofile(tmp_path / "four.bin")
    for name in ("five.bin", "four.bin"):
        assert (xyz_of(read_scan(tmp_path / name).records) == xyz[:2000]).all()


@pytest.mark.parametrize(
    "form", ["bin", "pcd-ascii", "pcd-binary", "pcd-binary_compressed", "ply", "las", "laz"]
)
def test_a_truncated_file_is_named_and_nothing_is_written(cli, tmp_path, plain, form):
    write_input(path := tmp_path / f"in.{form[:3]}", form, plain[:3000])
    path.write_bytes(path.read_bytes()[:-1001])
    status, _, error = cli("segment", path, "-o", "out.las")
    assert (status, list(tmp_path.iterdir())) == (1, [path])
    assert error.startswith(f"pc-perception: cannot read {path}: ")


def test_every_real_scan_is_labelled(cli, data, tmp_path):
    assert cli("segment", data / "scans", "-o", "out", "--format", "label")[0] == 0
    sizes = sorted(path.stat().st_size // 4 for path in (tmp_path / "out").glob("*.label"))
    assert sizes == [13_612, 14_831, 34_688, 65_536, 69_088, 92_677, 110_000, 122_825, 208_680]


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("width", [3, 5, 6])
def test_a_bin_of_other_columns_is_refused_until_they_are_named(
    cli, xyz, scan, segmenter, width, is_shuffled
):
    order = np.random.default_rng(0).permutation(len(xyz)) if is_shuffled else np.arange(len(xyz))
    times = np.linspace(0, 0.1, len(xyz))
    table = np.column_stack([xyz, scan["intensity"], times, times * 9])[order, :width]
    table.astype("<f4").tofile("in.bin")
    assert f"{width} floats a point" in cli("segment", "in.bin", "-o", "out.label")[2]
    names = ["x", "y", "z", "intensity", "time", "other"][:width]
    assert cli("segment", "in.bin", "-o", "out.label", "--columns", *names)[0] == 0
    expected = segmenter.segment(xyz[order], table[:, 3] if width > 3 else None).labels
    assert (np.fromfile("out.label", "<u4") == expected).all()
