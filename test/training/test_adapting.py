"""From a corrected map or picked frames to a model that forgets nothing."""

import json
import multiprocessing
import os
import pickle
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import plyfile
import pytest
import torch
from support import bags

from pc_perception import Segmenter
from pc_perception.classes import BUILDING, PERSON, ROAD, SIDEWALK, STREET, TERRAIN
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.records import from_columns
from pc_perception.cloud.scan import Scan
from pc_perception.errors import ConfigError
from pc_perception.files import ply
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import InputOptions
from pc_perception.files.datasets import labelled_frames
from pc_perception.training import comparison
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.config import TrainingConfig
from pc_perception.training.map_labels import LabelledMap
from pc_perception.training.points import Role
from pc_perception.training.scan_cache import SharedCache
from pc_perception.training.sources import Adaptation, Corpus

SMALL_STEPS = {"augmentation": {"sectors": 2, "points_per_sector": 3000}}
PAINT = len(STREET.names)


@pytest.fixture(autouse=True)
def few_scenes(monkeypatch):
    monkeypatch.setattr(comparison, "_SCENES", 2)
    monkeypatch.setattr("pc_perception.training.batches._SCANS_IN_USE", 6)


@pytest.fixture
def drive(cli, plain):
    """Five views, a metre apart, of one street with bright stripes across its ground."""
    is_painted = (plain["z"] < -1.5) & (np.abs(plain["x"]) % 6 < 2)
    Path("drive").mkdir()
    for step in range(5):
        records = plain.copy()
        records["intensity"] = np.where(is_painted, 5, plain["intensity"])
        records["x"] -= step
        records.tofile(f"drive/{step}.bin")
    np.savetxt("poses.txt", [[1, 0, 0, x, 0, 1, 0, 0, 0, 0, 1, 0] for x in range(5)])


def changed(path, **changes):
    config = TrainingConfig.load(Path(path)).model_dump()
    Path("changed.yaml").write_text(json.dumps(config | changes))
    return "changed.yaml"


@pytest.mark.slow
def test_a_class_that_is_added_to_the_map_is_learnt_and_the_rest_is_kept(cli, drive, plain, labels):
    assert cli("map", "drive", "--poses", "poses.txt", "-o", "site.ply", "--for-training")[0] == 0
    points = plyfile.PlyData.read("site.ply", mmap=False)["vertex"].data
    saved = points[["x", "y", "z", "scalar_label"]].astype(  # as CloudCompare saves it
        [(name, "f4") for name in ("x", "y", "z", "scalar_label")]
    )
    saved["scalar_label"][points["intensity"] > 2.5] = PAINT
    plyfile.PlyData([plyfile.PlyElement.describe(saved, "vertex")]).write("site.ply")
    classes = [*STREET.names, "paint"]
    config = changed(
        "site.train.yaml", classes=classes, steps=150, learning_rate=0.003, **SMALL_STEPS
    )
    status, out, _ = cli("train", config, "-o", "run", "--threads", 1)
    assert status == 0
    (row,) = (line.split() for line in out.splitlines() if line.startswith("paint"))
    assert float(row[1]) == 0 and float(row[2]) > 50
    assert all(words in out for words in ("before", "close people", "low obstacles", "rooms"))
    with Segmenter("run/model.onnx", "cpu") as tuned:
        after = tuned.segment_records(plain).labels
    stands = plain["z"] > -1.2
    assert np.mean(after[stands] == labels[stands]) > 0.9


def test_a_run_that_forgets_says_so(cli, scan):
    records = scan.copy()
    records["label"] = np.where(scan["z"] > 0, BUILDING, ROAD)
    ply.write(Path("scan.ply"), Scan(records))
    config = {"format_version": 2, "start_from": "street", "train": [{"path": "scan.ply"}]}
    Path("it.yaml").write_text(json.dumps(config | {"remember": 0, "steps": 15} | SMALL_STEPS))
    status, out, _ = cli("train", "it.yaml", "-o", "run", "--threads", 1)
    assert status == 0
    assert "WORSE than the one that it started from at: close people called person" in out


@pytest.mark.slow
def test_a_run_that_remembers_resumes_without_its_starting_file(cli, monkeypatch):
    Checkpoint.load(Path(Segmenter().model.path).with_suffix(".pt")).save(Path("mine.pt"))
    monkeypatch.setattr(Checkpoint, "export", lambda *_: None)
    monkeypatch.setattr("pc_perception.cli.train._opened", lambda *_: Segmenter())
    config = {"format_version": 2, "start_from": "mine.pt", "train": [{"simulated": 1}]}
    config |= SMALL_STEPS | {"schedule": "constant", "learning_rate": 0.001}
    for folder, steps in (("whole", 4), ("broken", 2), ("broken", 4)):
        Path("it.yaml").write_text(json.dumps(config | {"steps": steps}))
        assert cli("train", "it.yaml", "-o", folder, "--threads", 1)[0] == 0
        if steps == 2:
            Path("mine.pt").unlink()
    whole, broken = (Checkpoint.load(Path(run, "model.pt")).network for run in ("whole", "broken"))
    torch.testing.assert_close(whole.state_dict(), broken.state_dict())


def test_a_map_labels_what_it_holds_and_leaves_moving_things_to_the_model(tmp_path):
    x, y = np.mgrid[0:4:0.1, 0:4:0.1].reshape(2, -1)
    label = np.where(x < 2, ROAD, SIDEWALK).astype(np.uint8)
    ply.write(
        tmp_path / "map.ply", Scan(from_columns({"x": x, "y": y, "z": 0 * x, "label": label}))
    )
    site = LabelledMap(tmp_path / "map.ply", None, ClassMap.identity(STREET), STREET)
    cases = [
        ((1, 1, 0), TERRAIN, 1 << ROAD),
        ((1.94, 1, 0), SIDEWALK, 1 << SIDEWALK),  # at the edge
        ((1, 1, 0.05), PERSON, 0),  # a foot
        ((1, 1, 1), PERSON, 1 << PERSON),
        ((1, 1, 1), BUILDING, 0),  # cut out of the map
    ]
    xyz, said, wanted = map(np.array, zip(*cases, strict=True))
    assert (site.class_sets(xyz, 1 << said, keeps_moving=True) == wanted).all()
    assert site.class_sets(xyz, 1 << said, keeps_moving=False)[3] == 0
    with pytest.raises(ConfigError, match="only 0% of the drive's points lie on"):
        site.check_holds(xyz + 50)


@pytest.mark.parametrize("layout", ["ply", "semantickitti"])
def test_only_what_differs_from_the_model_counts_as_corrected(cli, drive, segmenter, layout):
    assert cli("pick", "drive", "--poses", "poses.txt", "-o", "mine", "--layout", layout)[0] == 0
    if layout == "ply":
        frame = plyfile.PlyData.read("mine/frames/000000.ply", mmap=False)
        frame["vertex"].data["scalar_label"][:100] = PERSON
        frame.write("mine/frames/000000.ply")
    else:
        ids = np.fromfile("mine/labels/000000.label", np.uint32)
        ids[:100] = PERSON + 1
        ids.tofile("mine/labels/000000.label")
        assert np.loadtxt("mine/poses.txt")[:, 3].tolist() == [0, 1, 2, 3, 4]
        assert Path("mine/calib.txt").read_text().startswith("Tr: 1 0 0 0")
    config = TrainingConfig.load(Path("mine/train.yaml"))
    with ExitStack() as stack:
        trained = Corpus(config.train, STREET, 0, stack, Adaptation(segmenter, 0.5))
        held_back = Corpus(config.validation, STREET, 0, stack)
        assert (len(trained.frames[0]), len(held_back.frames[0])) == (4, 1)
        roles = trained.scan(0, 0).points.roles
        assert (trained.scan(1, 0).points.roles == Role.REPLAYED).all()
    assert (roles[:100] == Role.GIVEN).all()
    assert np.mean(roles[100:] == Role.UNCHANGED) > 0.995


@pytest.mark.parametrize(
    ("ids", "role", "status", "words"),
    [
        ([0, 40, 40, 48, 50], "train", 1, "(80.0%) have ids that stand for no class: 40, "),
        ([0, 1, 2, 13], "train", 0, "(25.0%) have ids that stand for no class: 13"),
        ([77], "validation", 1, "has no labelled points; 24,000 points (100.0%) have ids"),
    ],
)
def test_ids_that_stand_for_no_class_are_named(cli, scan, monkeypatch, ids, role, status, words):
    monkeypatch.setattr("pc_perception.training.trainer.Trainer.run", lambda _: None)
    records = scan.copy()
    records["label"] = np.resize(ids, len(scan))
    ply.write(Path("scan.ply"), Scan(records))
    config = {"loss": "plain", "train": [{"simulated": 1}], role: [{"path": "scan.ply"}]}
    Path("it.yaml").write_text(json.dumps(config))
    found, out, error = cli("train", "it.yaml")
    assert found == status
    assert words in out + error


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["ros1", "mcap"])
def test_loader_processes_read_one_bag_at_once(scan, tmp_path, kind):
    clouds = [scan[k::40].copy() for k in range(20)]
    with ExitStack() as stack:
        frames = labelled_frames(bags.write(tmp_path / "bag", clouds, kind), InputOptions(), stack)
        frames[0].load()

        def read_all():
            for k in np.random.default_rng(os.getpid()).integers(20, size=300):
                assert (xyz_of(frames[k].load().scan.records) == xyz_of(clouds[k])).all()

        loaders = [multiprocessing.get_context("fork").Process(target=read_all) for _ in range(4)]
        for loader in loaders:
            loader.start()
        for loader in loaders:
            loader.join()
    assert [loader.exitcode for loader in loaders] == [0] * 4


def test_loaders_share_one_cache_of_a_bounded_size(tmp_path):
    size = len(pickle.dumps(np.zeros(1000), pickle.HIGHEST_PROTOCOL))
    first, second = (SharedCache(tmp_path, 3 * size) for _ in range(2))
    for frame in range(6):
        (first, second)[frame % 2][0, frame] = np.full(1000, float(frame))
        os.utime(tmp_path / f"0-{frame}.scan", (frame, frame))
        assert second.get((0, 0))[0] == 0
    assert [frame for frame in range(6) if first.get((0, frame)) is not None] == [0, 4, 5]


def test_loader_processes_give_the_batches_of_one(cli, monkeypatch):
    from pc_perception.training import trainer

    config = TrainingConfig(start_from="street", train=[{"simulated": 2}], steps=3, **SMALL_STEPS)
    losses = []
    for loaders in (0, 2):
        monkeypatch.setattr(trainer, "loaders_for", lambda *_, count=loaders: count)
        with ExitStack() as stack:
            losses.append(list(trainer.Trainer(config, Path("run"), stack, "cpu", 1).steps()))
    assert losses[0] == losses[1]
