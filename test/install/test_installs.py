"""The package as users install it, outside the checkout. Its requirements come from this venv."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.ros import Port

from pc_perception.cloud.pointcloud2 import decode
from pc_perception.ros.clients.client import Client
from pc_perception.ros.transport import confine_to_loopback

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree's files."""
    folder = tmp_path_factory.mktemp("workspace") / "src" / "pc_perception"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        run("git", *command, cwd=folder)
    return folder


def install(route, clone, prefix):
    if route == "colcon":
        colcon = Path(sys.executable).with_name("colcon")
        run(colcon, "build", "--merge-install", "--install-base", prefix, cwd=clone.parents[1])
        return
    source = f"git+file://{clone}"
    if route == "wheel":
        run(*PIP, "wheel", "--no-deps", "-w", prefix.parent, clone)
        (source,) = prefix.parent.glob("*.whl")
    run(*PIP, "install", "--no-deps", "--ignore-installed", "--prefix", prefix, source)


@pytest.mark.parametrize("route", ["wheel", "git", "colcon"])
def test_the_command_and_the_node_work(route, clone, tmp_path, plain, labels):
    install(route, clone, prefix := tmp_path / "prefix")
    (packages,) = site.getsitepackages([str(prefix)])[:1]
    share = Path(packages, "pc_perception", "share")
    assert sorted(os.listdir(share / "kernels")) == sorted(os.listdir(ROOT / "kernels"))
    assert (prefix / "share/pc_perception/launch/segment.launch.py").is_file()
    confine_to_loopback()
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": packages, "PATH": path}}
    script = "from pc_perception.resources import DEFAULT_MODEL; print(DEFAULT_MODEL)"
    assert run(sys.executable, "-c", script, **where).startswith(str(share))

    plain.tofile(tmp_path / "scan.bin")
    run(prefix / "bin/pc-perception", "segment", "scan.bin", "-o", "scan.label", **where)
    assert (np.fromfile(tmp_path / "scan.label", "<u4") == labels).all()
    command = [prefix / "lib/pc_perception/segment_node", "--ros-args", "-r", f"__ns:=/{route}"]
    with subprocess.Popen(command, **where) as node:
        client = Client()
        try:
            client.process = node
            port = Port(client, f"/{route}/points", f"/{route}/segmenter/labeled")
            assert (decode(port.ask(plain))["label"] == labels).all()
        finally:
            client.close()
            node.terminate()
    assert node.returncode == 0


@pytest.mark.parametrize(
    ("python", "glibc"), [("3.10", 35), ("3.12", 39)], ids=["JetPack 6", "JetPack 7"]
)
def test_the_jetson_pins_resolve_for_aarch64(clone, tmp_path, python, glibc):
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
    command = ["install", "--dry-run", "--only-binary=:all:", "--target", tmp_path, "--report", "-"]
    command += [f"--python-version={python}", *(f"--platform={tag}_aarch64" for tag in tags)]
    report = run(*PIP, *command, "-c", ROOT / "deploy/constraints.txt", clone)
    assert "numpy-1.26" in report
    assert '"name": "torch"' not in report
