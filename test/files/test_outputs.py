"""Folders of inputs, and that no output costs a user anything that they had."""

import shutil

import numpy as np
import pytest
from support import bags

from pc_perception.files.atomic import atomic_output
from pc_perception.files.formats import scans_under


@pytest.fixture
def folder(tmp_path, plain):
    for name in ("a.bin", "deep/a.bin", "deep/b.bin"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        plain.tofile(tmp_path / "in" / name)
    return tmp_path / "in"


@pytest.mark.parametrize("workers", [1, 2])
def test_a_folder_is_mirrored_and_a_second_run_skips_it(cli, folder, labels, workers):
    command = ("segment", "in", "-o", "out", "--format", "label", "--workers", workers)
    assert cli(*command)[0] == 0
    for name in ("a", "deep/a", "deep/b"):
        assert (np.fromfile(f"out/{name}.label", "<u4") == labels).all()
    (folder.parent / "out/a.label").unlink()
    out = cli(*command)[1]
    assert "skipping 2 inputs" in out
    assert "labelled 1 cloud " in out


def test_one_bad_input_does_not_stop_the_others(cli, folder):
    (folder / "0.pcd").write_text("nonsense")
    status, out, error = cli("segment", "in", "-o", "out", "--format", "ply")
    assert (status, len(list(folder.parent.glob("out/**/*.ply")))) == (1, 3)
    assert "0.pcd: it has no PCD header" in out
    assert "1 of 4 inputs failed" in error


def test_a_folder_of_scans_becomes_one_bag(cli, folder, labels):
    assert cli("segment", "in", "-o", "out")[0] == 0
    assert np.array_equal(bags.labels_in(folder.parent / "out", "/points"), [labels] * 3)


def test_an_existing_output_needs_force(cli, folder):
    (out := folder.parent / "out.pcd").write_text("mine")
    assert "use --force" in cli("segment", "in/a.bin", "-o", out)[2]
    assert out.read_text() == "mine"
    assert cli("segment", "in/a.bin", "-o", out, "--force")[0] == 0
    assert out.stat().st_size > 1000


@pytest.mark.parametrize(
    ("source", "target"),
    [("scan.pcd", "scan.pcd"), ("scan.pcd", "link.pcd"), ("bag", "bag"), ("bag", "bag/inner"),
     ("bag", "."), ("scan.pcd", "in"), ("in", "in/deep")],
)  # fmt: skip
def test_even_force_spares_inputs_and_foreign_folders(cli, folder, plain, source, target):
    cli("segment", "in/a.bin", "-o", "scan.pcd")
    (folder.parent / "link.pcd").symlink_to("scan.pcd")
    bags.write(folder.parent / "bag", [plain[:9]])

    def files():
        return {path: path.read_bytes() for path in folder.parent.rglob("*") if path.is_file()}

    before = files()
    assert cli("segment", source, "-o", target, "--force")[0] == 1
    assert files() == before


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as staged:
        staged.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("absent.pcd", "-o", "out.pcd"), "No such file"),
        (("in/a.bin", "-o", "out.xyz"), "cannot write .xyz"),
        (("in/a.bin", "-o", "out.pcd", "--model", "absent.onnx"), "cannot read the model"),
        (("in/a.bin", "-o", "out.pcd", "--body-box", 1, 1, 1, 0, 0, 0), "a body box is"),
    ],
)
def test_mistakes_are_named(cli, folder, arguments, cause):
    status, _, error = cli("segment", *arguments)
    assert status == 1
    assert cause in error


def test_force_replaces_our_bag_and_never_a_recording(cli, tmp_path, folder, plain):
    for form in ("sqlite", "ros1"):
        raw = bags.write(tmp_path / form, [plain[:9]], form).rename(tmp_path / f"{form}_raw")
        status, _, error = cli("segment", "in/a.bin", "-o", raw, "--force")
        assert (status, "--force leaves it be" in error) == (1, True)
    assert len(bags.read(tmp_path / "sqlite_raw")["/lidar"]) == 1
    for _ in range(2):
        assert cli("segment", "in/a.bin", "-o", "ours", "--force")[0] == 0


def test_force_replaces_our_folder_of_clouds_and_never_a_users(cli, tmp_path, plain):
    bags.write(tmp_path / "bag", [plain[:9]] * 2)
    for _ in range(2):
        assert cli("segment", "bag", "-o", "ours.pcd", "--force")[0] == 0
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/000000.pcd").write_text("raw")
    assert cli("segment", "bag", "-o", "mine.pcd", "--force")[0] == 1
    assert (tmp_path / "mine/000000.pcd").read_text() == "raw"


@pytest.mark.parametrize(
    "change", [("day2",), ("in", "--model", "simulated"), ("in", "--mount-rpy", 0, 9, 0)]
)
def test_another_runs_labels_are_never_taken_for_done(cli, folder, change):
    shutil.copytree(folder, "day2")
    output = ("-o", "out", "--format", "label")
    assert cli("segment", "in", *output)[0] == 0
    status, out, _ = cli("segment", *change, *output)
    assert (status, "skipping" in out, "use --force" in out) == (1, False, True)
    assert "labelled 3 clouds" in cli("segment", *change, *output, "--force")[1]
    assert "skipping 3" in cli("segment", *change, *output)[1]


def test_scans_go_in_natural_order_and_through_linked_folders(tmp_path, folder):
    for number in (10, 2):
        (folder / f"{number}.bin").touch()
    (folder / "deep").rename(tmp_path / "elsewhere")
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(folder)
    names = [str(path.relative_to(folder)) for path in scans_under(folder)]
    assert names == ["2.bin", "10.bin", "a.bin", "linked/a.bin", "linked/b.bin"]
