import numpy as np
import pytest
from support.scenes import street_drive

from pc_perception.files.formats import read_scan

pytestmark = pytest.mark.slow


def test_a_folder_without_poses_is_mapped_as_with_them(cli, tmp_path):
    pytest.importorskip("kiss_icp", reason="`make test-gpu` runs this on Python 3.10")
    poses = street_drive(tmp_path / "drive", 12, speed=3)
    start = np.loadtxt(poses)[0].reshape(3, 4)[:, 3]
    assert cli("map", "drive", "-o", "true.pcd", "--poses", poses, "--voxel", 0.3)[0] == 0
    assert "KISS-ICP" in cli("map", "drive", "-o", "estimated.pcd", "--voxel", 0.3)[1]
    true, estimated = (read_scan(tmp_path / f"{n}.pcd").records for n in ("true", "estimated"))
    assert len(estimated) == pytest.approx(len(true), rel=0.15)
    assert np.median(estimated["x"]) + start[0] == pytest.approx(np.median(true["x"]), abs=0.5)
