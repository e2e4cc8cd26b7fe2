import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from numpy.lib.recfunctions import repack_fields

from pc_perception import Segmenter
from pc_perception.simulator import simulate

pytest.register_assert_rewrite("support")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(
        os.environ.get("PC_PERCEPTION_DATA", Path(__file__).parents[2] / "shared" / "data")
    )
    if not folder.is_dir():
        pytest.skip("needs real scans: set PC_PERCEPTION_DATA")
    return folder


@pytest.fixture(scope="session")
def segmenter():
    with Segmenter(backend="cpu") as segmenter:
        segmenter.warm_up()
        yield segmenter


@pytest.fixture(scope="session")
def scan():
    """A small simulated scan: x, y, z, intensity and the true label."""
    records = simulate(1_000_001, "spinning16")[:24_000]
    records.flags.writeable = False
    return records


@pytest.fixture(scope="session")
def labels(segmenter, scan):
    """What the default model makes of `scan`."""
    return segmenter.segment_records(scan).labels


@pytest.fixture
def cli(capsys, caplog, tmp_path, monkeypatch):
    """Runs `pc-perception` in a scratch folder. Returns its status, output and error output."""
    from pc_perception.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        caplog.clear()
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return status, out + caplog.text, err.rpartition("\r")[2]

    return run


@pytest.fixture(scope="session")
def xyz(scan):
    points = np.stack([scan[axis] for axis in "xyz"], axis=1)
    points.flags.writeable = False
    return points


@pytest.fixture(scope="session")
def plain(scan):
    """`scan` as a driver would send it, without the true labels."""
    records = repack_fields(scan[["x", "y", "z", "intensity"]])
    records.flags.writeable = False
    return records


@pytest.fixture(scope="session")
def upside_down(plain):
    records = plain.copy()
    records["y"] *= -1
    records["z"] *= -1
    return records
