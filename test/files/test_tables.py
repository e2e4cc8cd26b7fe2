"""Text clouds and NumPy's arrays, as users save them."""

import numpy as np
import pytest

from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.errors import FileError
from pc_perception.files.formats import read_scan, scans_under

POINTS = [[456062.081, 5428005.706, -1.5, 7], [456063.5, 5428008.25, 2.125, 9]]
ROWS = "456062.081 5428005.706 -1.5 7\n456063.5 5428008.25 2.125 9\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xyz", ROWS),
        ("a.txt", "# made by a scanner\n\n" + ROWS.replace(" ", "\t").replace("\n", "\r\n")),
        ("a.txt", "//X Y Z Intensity\n" + ROWS),
        ("a.csv", '\ufeff"x","y","z","intensity"\n' + ROWS.replace(" ", ", ")),
        ("a.csv", "x;y;z;intensity;\n" + ROWS.translate(str.maketrans(" .", ";,"))),
        ("a.csv", "i,z,y,x\n7,-1.5,5428005.706,456062.081\n9,2.125,5428008.25,456063.5"),
        ("a.pts", "2\n" + ROWS.replace("\n", " 255 0 0\n")),
    ],
)
def test_text_is_read_exactly(tmp_path, name, text):
    (path := tmp_path / name).write_bytes(text.encode())
    records = read_scan(path).records
    assert np.column_stack([xyz_of(records), intensity_of(records)]).tolist() == POINTS


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xyz", "1 2 3 4 5 6\n", "--columns"),
        ("a.csv", "east,north,up\n1,2,3\n", "--columns"),
        ("a.csv", "x,y,z,x\n1,2,3,4\n", "--columns"),
        ("a.xyz", "1,5 2,5 3,5\n", "not all numbers"),
        ("a.xyz", "1 2 3\n4 5\n", "not all numbers"),
        ("a.csv", "x,y,z\n#N/A,2,3\n4,5,6\n", "#N/A"),
        ("a.pts", "3\n" + ROWS, "promises 3 points"),
        ("a.txt", "notes\n", "no row of numbers"),
    ],
)
def test_ambiguous_text_is_refused_with_the_cause(tmp_path, name, text, cause):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(FileError, match=cause):
        read_scan(path)


def test_columns_settle_it(tmp_path):
    (path := tmp_path / "a.txt").write_text("5 1 2 3 4\n")
    assert xyz_of(read_scan(path, ["t", "x", "y", "z", "i"]).records).tolist() == [[1, 2, 3]]


def test_arrays_may_be_plain_structured_or_organised(tmp_path, plain, xyz):
    for values, height in ((xyz, 1), (plain, 1), (xyz[:12].reshape(3, 4, 3), 3)):
        np.save(path := tmp_path / "a.npy", values)
        scan = read_scan(path)
        assert (xyz_of(scan.records)[:12] == xyz[:12]).all()
        assert scan.height == height


def test_poses_beside_scans_are_no_clouds(tmp_path):
    (tmp_path / "poses.txt").touch()
    assert scans_under(tmp_path) == [tmp_path / "poses.txt"]
    assert scans_under(tmp_path, has_bags=True) == []
    (tmp_path / "0.bin").touch()
    assert scans_under(tmp_path) == [tmp_path / "0.bin"]
