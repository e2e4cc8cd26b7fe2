import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pc_perception

KERNEL = """
from pc_perception.arrays import kernel
from pc_perception.constant import VALUE

@kernel
def value():
    return VALUE

print(value(), sum(value.stats.cache_hits.values()))
"""
CALLER = """
import numba
from pc_perception.probe import value

print(numba.njit(lambda: value() + 2)())
"""
FILLED = """
import subprocess, sys
from pc_perception.kernel_cache import filled_by

with filled_by(lambda: subprocess.run([sys.executable, "-c", sys.argv[1]], capture_output=True)):
    import pc_perception.probe
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Just enough of the package to run one kernel, whose constant lies in another file."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (folder := tmp_path / "pc_perception").mkdir()
    for name in ("__init__.py", "arrays.py", "kernel_cache.py"):
        shutil.copy(Path(pc_perception.__file__).with_name(name), folder)
    (folder / "probe.py").write_text(KERNEL)
    (folder / "constant.py").write_text("VALUE = 1")
    return folder


def value_and_hits(package, **variables):
    command = [sys.executable, "-B", "-m", "pc_perception.probe"]
    environment = os.environ | variables
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_a_damaged_or_stale_cache_is_compiled_again(package):
    assert value_and_hits(package) == ["1", "0"]
    for pattern in ("*.nbc", "*.nbi"):
        (file,) = package.rglob(pattern)
        file.write_bytes(file.read_bytes()[:40])
        assert value_and_hits(package) == ["1", "0"]
    assert value_and_hits(package) == ["1", "1"]
    (package / "constant.py").write_text("VALUE = 2")
    assert value_and_hits(package) == ["2", "0"]


def test_a_kernel_that_was_loaded_can_be_compiled_into_another(package):
    assert value_and_hits(package) == ["1", "0"]
    command = [sys.executable, "-B", "-c", CALLER]
    assert subprocess.check_output(command, cwd=package.parent).split() == [b"1", b"1", b"3"]


@pytest.mark.parametrize(("filler", "hits"), [("import pc_perception.probe", b"1"), ("1/0", b"0")])
def test_what_a_filler_compiles_is_loaded_and_the_rest_is_compiled(package, filler, hits):
    command = [sys.executable, "-B", "-c", FILLED, filler]
    assert subprocess.check_output(command, cwd=package.parent).split() == [b"1", hits]


def test_it_runs_with_nowhere_to_write(package):
    (blocked := package / "__pycache__").write_text("a file, so that even root cannot write here")
    assert value_and_hits(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["1", "0"]


def test_a_warm_start_imports_nothing_that_only_compiling_needs():
    script = (
        "import sys, pc_perception; pc_perception.Segmenter(backend='cpu').warm_up();"
        "print({'scipy.linalg', 'numba.np.arraymath'} & set(sys.modules))"
    )
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert runs[-1].strip() == "set()"


def test_warming_up_compiles_what_a_large_cloud_needs():
    script = """
import numpy as np
from pc_perception import Pipeline, Segmenter
from pc_perception.kernel_cache import KernelCache
from pc_perception.pipeline import warm_up

segmenter = Segmenter(backend="cpu")
warm_up(segmenter)
KernelCache.load_overload = lambda self, *_: print(self)
cloud = np.random.default_rng(0).uniform(0, [9, 9, 0.1, 1], (410_000, 4)).astype("f4")
Pipeline(segmenter).process(cloud[:, :3], cloud[:, 3]).kept("obstacles")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == ""
