import json
import subprocess
import sys
from pathlib import Path

from PIL import Image

from pc_perception.cli.arguments import INTERFACES
from pc_perception.runtime.backends import gpu_is_present


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pc_perception", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "build-engine" in done.stdout
    assert " numpy" not in done.stderr


def test_demo(cli, plain):
    plain.tofile("scan.bin")
    status, out, _ = cli("demo", "scan.bin", "--seconds", 1)
    assert status == 0
    assert "of 10 came back labelled" in out
    assert "building" in out
    assert Image.open("demo.png").width > 500


def test_doctor_reports_each_back_end(cli):
    status, out, _ = cli("doctor")
    assert status == 0
    assert "cpu back end         works" in out
    verdict = "works in fp32" if gpu_is_present() else "does not work: tensorrt cannot be imported"
    assert f"tensorrt back end    {verdict}" in out


def test_the_benchmark_times_each_stage(cli, plain, monkeypatch):
    monkeypatch.setattr("pc_perception.benchmark.cases.SIMULATED", {})
    plain.tofile("scan.bin")
    quick = [name for name in INTERFACES if name not in ("start", "train", "map")]
    arguments = ("--runs", 3, "--threads", 1, "--json", "out.json", "--only", *quick)
    assert cli("benchmark", "scan.bin", *arguments)[0] == 0
    results = json.loads(Path("out.json").read_text())["results"]
    assert [result["interface"] for result in results] == quick
    assert {"tile", "dense", "diffconv"} < results[0]["stage_ms"].keys()
    assert results[0]["points"] == len(plain)
