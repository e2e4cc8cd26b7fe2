"""deploy/install_jetson.sh from start to end, over the stand-ins and an empty ROS."""

import configparser
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import gpu

ROOT = Path(__file__).parents[2]


def install(folder, environment):
    script = folder / "clone" / "deploy" / "install_jetson.sh"
    return subprocess.run([script, folder / "env"], env=environment, capture_output=True, text=True)


@pytest.fixture
def board(stand_in, driver_library, tmp_path):
    """The environment of a board, whose system Python has a TensorRT that needs no packages."""
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "test")
    shutil.copytree(ROOT, tmp_path / "clone", symlinks=True, ignore=ignored)
    (tmp_path / "system").mkdir()
    (tmp_path / "system" / "tensorrt.py").touch()
    stand_ins = gpu.stand_in_environment(driver_library)
    names = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH")
    exports = (f"export {name}={stand_ins[name]}" for name in names)
    (tmp_path / "setup.bash").write_text("\n".join(exports))
    return os.environ | {
        "ROS_PREFIX": str(tmp_path),
        "SYSTEM_PYTHON": str(Path(sys.executable).resolve()),
        "PYTHONPATH": str(tmp_path / "system"),
        "PIP_FIND_LINKS": str(Path(sys.prefix, "wheels")),
        "PIP_NO_COMPILE": "0",  # pip reads this as "do not compile"
    }


def test_it_installs_and_builds_the_engines_and_its_unit_is_sound(board, tmp_path):
    done = install(tmp_path, board)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(list((tmp_path / "env" / "cache").glob("street-sm_87-fp32-*.zip"))) == 1

    unit = tmp_path / "env" / "pc-perception.service"
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")
    settings = configparser.ConfigParser(interpolation=None)
    settings.read(unit)
    service = settings["Service"]
    assert service["ExecStartPre"].endswith(f"enable-linger {service['User']}")
    assert "video" in service["SupplementaryGroups"].split()
    assert "respawn" not in service["ExecStart"]


@pytest.mark.parametrize(
    ("variable", "cause"),
    [("ROS_PREFIX", "ROS 2"), ("CUDA_HOME", "nvcc"), ("PYTHONPATH", "TensorRT")],
)
def test_it_names_what_is_missing_before_it_writes(board, tmp_path, variable, cause):
    done = install(tmp_path, board | {variable: str(tmp_path / "nowhere")})
    assert done.returncode == 1
    assert f"{cause} is missing" in done.stderr
    assert not (tmp_path / "env").exists()
