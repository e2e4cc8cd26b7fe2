"""The whole GPU back end: on the real thing if there is one, else on the stand-ins."""

import json
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import gpu

from pc_perception import Pipeline, Segmenter
from pc_perception.cloud.encoding import encode
from pc_perception.cloud.fields import xyz_of
from pc_perception.errors import BackendError
from pc_perception.files.formats import read_scan
from pc_perception.runtime.cpu.tiling import tile
from pc_perception.runtime.gpu import backend, buckets, builder, loading
from pc_perception.runtime.gpu.job import JOB
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.runtime.model import load_model
from pc_perception.runtime.probe import probe_cloud

OUT_OF_MEMORY, ILLEGAL_ADDRESS = 2, 700


@pytest.fixture(scope="module", autouse=True)
def cache(trt, driver, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PC_PERCEPTION_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        if driver:  # fibres are slow
            whole = loading.probe_cloud
            patch.setattr(loading, "probe_cloud", lambda copies=1: whole(copies)[::16])
        yield folder


@pytest.fixture(scope="module")
def small(scan):
    records = scan[np.hypot(scan["x"], scan["y"]) < 14][::3].copy()
    records["x"][::50] = np.nan
    return records


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.999), ("fp16", 0.99)])
def test_labels_as_the_cpu_does_from_a_second_thread(segmenter, small, driver, precision, least):
    expected = segmenter.segment_records(small)
    with (
        Segmenter(backend="tensorrt", precision=precision) as on_gpu,
        ThreadPoolExecutor(1) as thread,
    ):
        assert on_gpu.backend == "tensorrt"
        result = thread.submit(on_gpu.segment_records, small).result()
    assert np.mean(result.labels == expected.labels) >= least
    assert np.abs(result.confidence - expected.confidence).mean() < 1 - least
    assert result.stage_ms.keys() == expected.stage_ms.keys()
    if driver:
        assert (driver.stand_in_live_objects(), driver.stand_in_is_current()) == (0, 0)


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.999), ("fp16", 0.98)])
def test_the_other_networks_label_as_the_cpu_does(
    other_model, small, monkeypatch, precision, least
):
    monkeypatch.setitem(loading.MIN_AGREEMENT, "fp16", 0.95)  # they are untrained, so ties are many
    with (
        Segmenter(other_model, "tensorrt", precision=precision) as on_gpu,
        Segmenter(other_model, "cpu") as on_cpu,
    ):
        result, expected = (s.segment_records(small[::3]) for s in (on_gpu, on_cpu))
    assert np.mean(result.labels == expected.labels) >= least
    apart = np.abs(result.confidence - expected.confidence).mean()
    assert apart < (1 - least) / 10 < expected.confidence.std()


def test_a_scan_is_one_wait_and_every_call_to_the_driver_is_counted(small, driver):
    with Segmenter() as on_gpu:
        assert on_gpu.backend == "tensorrt"
        first = on_gpu.segment_records(small)
        on_gpu.segment_records(small)
        before = driver and driver.stand_in_calls()
        assert (on_gpu.segment_records(small).confidence == first.confidence).all()
        counts = on_gpu.executor.backend.counters()
        assert not driver or driver.stand_in_calls() - before == counts["driver_calls"]
    assert counts["launches"] + counts["clears"] + counts["engine_calls"] <= 100
    assert counts["synchronisations"] == 1
    assert counts["events"] == counts["shape_changes"] == counts["allocations"] == 0
    assert counts["bytes_up"] == 16 * len(small) + JOB.itemsize
    assert counts["bytes_down"] == 5 * len(small) + JOB.itemsize


def test_stages_are_timed_now_and_then(small, stand_in, monkeypatch):
    monkeypatch.setattr(backend, "TIMED_EVERY", 3)
    timed = []
    with Segmenter(backend="tensorrt") as on_gpu:
        for _ in range(9):
            before = stand_in.stand_in_calls()
            assert "dense" in on_gpu.segment_records(small[::20]).stage_ms
            counts = on_gpu.executor.backend.counters()
            timed.append(counts["events"] > 0)
            if len(timed) > 3:
                assert stand_in.stand_in_calls() - before == counts["driver_calls"]
    assert sum(timed[3:]) == 2


def test_a_drive_keeps_its_shapes_and_a_larger_scan_is_run_again(segmenter, trt, driver, data):
    scans = [read_scan(path).records for path in sorted(data.glob("runs/semantickitti/*.laz"))]
    clouds = [np.column_stack([xyz_of(scan), scan["intensity"]]).astype("f4") for scan in scans]
    middle = len(clouds) // 2
    tripled = [clouds[middle] + np.float32([200 * k, 0, 0, 0]) for k in range(3)]
    clouds.insert(middle, np.concatenate(tripled))
    steady = []
    with Segmenter(backend="tensorrt") as on_gpu:
        for cloud in clouds:
            shapes_set = driver and trt.control.shapes_set
            labels = on_gpu.segment(cloud[:, :3], cloud[:, 3]).labels
            assert np.mean(labels == segmenter.segment(cloud[:, :3], cloud[:, 3]).labels) > 0.9999
            counts = on_gpu.executor.backend.counters()
            costs = (counts["synchronisations"], counts["shape_changes"], counts["allocations"])
            steady.append(
                costs == (1, 0, 0) and not (driver and trt.control.shapes_set - shapes_set)
            )
    print(f"steady scans: {steady}")
    assert not steady.pop(middle)
    assert np.mean(steady[1:]) >= 0.9


def test_buckets_shrink_again_after_a_large_scan(small, monkeypatch):
    monkeypatch.setattr(buckets, "_REVIEW_SCANS", 3)
    with Segmenter(backend="tensorrt") as on_gpu:
        on_gpu.segment_records(small)
        results = []
        changes = []
        for _ in range(9):
            results.append(on_gpu.segment_records(small[::40]).confidence)
            changes.append(on_gpu.executor.backend.counters()["shape_changes"] > 0)
    assert sum(changes) == 1
    assert (np.array(results) == results[0]).all()


def test_the_pipeline_gives_the_same_outputs_behind_either_back_end(segmenter, small):
    xyz = np.vstack([xyz_of(small), np.full((40, 3), 0.5)]).astype(np.float32)
    with Segmenter(backend="tensorrt") as on_gpu:
        pipelines = [
            Pipeline(one, min_range_m=0.2, max_range_m=12.0) for one in (on_gpu, segmenter)
        ]
        for _ in range(2):
            found, expected = (one.process(xyz, pose=np.eye(4)) for one in pipelines)
            assert np.mean(found.labels == expected.labels) > 0.999
            assert np.mean(found.kept("obstacles") == expected.kept("obstacles")) > 0.999
            assert np.mean(found.costmap.cells == expected.costmap.cells) > 0.9999
            assert len(found.objects) == len(expected.objects)
        assert (found.labels[-40:] == 255).all()
        assert on_gpu.segment(np.zeros((5, 3))).labels.tolist() == [255] * 5


def test_one_builder_serves_every_stage_and_large_clouds_are_checked(stand_in, trt, monkeypatch):
    model = load_model()
    for name in ("builders", "timing_caches"):
        monkeypatch.setattr(trt.control, name, 0)
    monkeypatch.setattr(trt.control, "wrong", 4 * len(loading.probe_cloud()))
    with pytest.raises(BackendError, match="refused"):
        loading.open_gpu(model, "fp32", rebuild=True)
    assert (trt.control.builders, trt.control.timing_caches) == (1, 1)
    cloud = probe_cloud()
    assert (
        loading.LARGE_PROBE_COPIES * tile(Workspace(), encode(cloud[:, :3])).rows(0)
        > builder.MAX_ROWS
    )


def test_a_cloud_beyond_the_profile_is_processed_in_pieces(segmenter, small, monkeypatch):
    monkeypatch.setattr(builder, "MAX_ROWS", 256)
    with Segmenter(backend="tensorrt") as on_gpu:
        labels = on_gpu.segment_records(small).labels
        stages = sum(step.stage is not None for step in on_gpu.model.plan.steps)
        assert on_gpu.executor.backend.counters()["engine_calls"] > 2 * stages
    assert np.mean(labels == segmenter.segment_records(small).labels) >= 0.999


@pytest.mark.parametrize("damage", ["truncated", "stale engine", "foreign cubin"])
def test_a_bad_cache_is_built_again(segmenter, caplog, damage):
    Segmenter(backend="tensorrt").close()
    path = loading.cache_path(segmenter.model, "fp32")
    if damage == "truncated":
        path.write_bytes(path.read_bytes()[:-500])
    else:
        with zipfile.ZipFile(path) as archive:
            content = {name: archive.read(name) for name in archive.namelist()}
        content["kernels.cubin" if "cubin" in damage else list(content)[3]] = b"from elsewhere"
        with zipfile.ZipFile(path, "w") as archive:
            for name, built in content.items():
                archive.writestr(name, built)
    for _ in range(2):
        Segmenter(backend="tensorrt").close()
    assert caplog.text.count("building it again") == 1


def test_the_cache_is_keyed_on_what_an_engine_depends_on(segmenter, trt, monkeypatch):
    model = segmenter.model
    paths = [loading.cache_path(model, precision) for precision in ("fp32", "fp16")]
    paths.append(
        loading.cache_path(type(model)(model.path, "other", model.classes, model.plan), "fp32")
    )
    for owner, name, value in (
        (trt, "__version__", "11.9"),
        (loading, "source", str),
        (builder, "MAX_ROWS", 64),
    ):
        monkeypatch.setattr(owner, name, value)
        paths.append(loading.cache_path(model, "fp32"))
    assert len(set(paths)) == 6


def test_wrong_engines_are_refused_with_figures_and_not_cached(
    stand_in, trt, monkeypatch, tmp_path, caplog
):
    monkeypatch.setenv("PC_PERCEPTION_CACHE", str(tmp_path))
    monkeypatch.setattr(trt.control, "wrong", True)
    with pytest.raises(BackendError, match=r"refused: \d+\.\d+% of labels equal"):
        Segmenter(backend="tensorrt")
    assert Segmenter().backend == "cpu"
    assert "using the CPU back end: the new fp32 engines are refused" in caplog.text
    assert (list(tmp_path.iterdir()), stand_in.stand_in_live_objects()) == ([], 0)


def test_an_old_tensorrt_is_named(trt, monkeypatch):
    monkeypatch.setattr(trt, "__version__", "8.6.2")
    with pytest.raises(BackendError, match=r"8\.6\.2 is too old"):
        Segmenter(backend="tensorrt")


def test_build_engine_and_doctor(cli, cache, scan, monkeypatch):
    status, out, _ = cli("build-engine", "--force")
    assert status == 0
    assert "built stage 1 of" in out
    assert str(cache) in out
    monkeypatch.setattr("pc_perception.cli.doctor.simulate", lambda _: scan[::60])
    status, out, _ = cli("doctor")
    assert status == 0
    assert all(
        text in out for text in ("tensorrt back end    works", "of labels equal", "launches")
    )


def test_the_benchmark_reports_the_counts(stand_in, driver_library, small, tmp_path):
    Segmenter(backend="tensorrt").close()
    small[["x", "y", "z", "intensity"]].astype("f4,f4,f4,f4").tofile(tmp_path / "small.bin")
    script = (
        "import json, sys; from pc_perception.benchmark import library, measuring;"
        "trial = measuring.Trial(sys.argv[1], {'backend': 'tensorrt'}, 1);"
        "print(json.dumps(library.python_call(trial, None).notes))"
    )
    command = [sys.executable, "-c", script, tmp_path / "small.bin"]
    done = subprocess.run(
        command, env=gpu.stand_in_environment(driver_library), capture_output=True, check=True
    )
    assert {"launches", "synchronisations", "bytes_up", "device_bytes"} < json.loads(
        done.stdout
    ).keys()


@pytest.mark.parametrize(
    ("environment", "expected"),
    [({}, "tensorrt"), ({"STAND_IN_NO_DEVICE": "1"}, "cpu")],
    ids=["gpu", "no device"],
)
def test_a_program_that_never_closes_exits_cleanly(stand_in, driver_library, environment, expected):
    Segmenter(backend="tensorrt").close()
    script = (
        "from pc_perception import Segmenter; made = Segmenter();"
        "made.segment([[1, 2, 3]]); print(made.backend)"
    )
    environment = gpu.stand_in_environment(driver_library, **environment)
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.strip()) == (0, expected)
    assert "PyCUDA" not in done.stderr
    assert ("no usable GPU" in done.stderr) == (expected == "cpu")


def test_the_node_counts_a_cuda_error_and_exits_when_the_context_is_lost(
    stand_in, driver_library, small, tmp_path
):
    from support.ros import running_node

    Segmenter(backend="tensorrt").close()
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes, signal\n"
        "fail = ctypes.CDLL('libcuda.so.1').stand_in_fail_next_launch\n"
        f"signal.signal(signal.SIGUSR1, lambda *_: fail({OUT_OF_MEMORY}))\n"
        f"signal.signal(signal.SIGUSR2, lambda *_: fail({ILLEGAL_ADDRESS}))\n"
    )
    environment = gpu.stand_in_environment(driver_library)
    more = {key: environment[key] for key in ("LD_LIBRARY_PATH", "LD_PRELOAD")}
    more["PYTHONPATH"] = f"{tmp_path}:{environment['PYTHONPATH']}"
    with running_node(tmp_path, {"backend": "tensorrt"}, more) as node:
        port = node.port()
        node.process.send_signal(10)
        port.status()
        port.send(small[::8])
        assert port.status(until=lambda status: status["failed"] == "1")["backend"] == "tensorrt"
        assert port.ask(small[::8]).width == len(small[::8])
        node.process.send_signal(12)
        port.status()
        port.send(small[::8])
        assert node.process.wait(30) == 1
    assert "the CUDA context is lost" in node.log
