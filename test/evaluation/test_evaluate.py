import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from support import bags

from pc_perception.classes import STREET
from pc_perception.evaluation.metrics import Confusion


def sets(*ids):
    return np.array([1 << k for k in ids])


def report(folder="out"):
    return json.loads(Path(folder, "report.json").read_text())


@pytest.fixture
def dataset(tmp_path, scan, plain):
    (tmp_path / "set").mkdir()
    for step in (1, 2, 3):
        plain[::step].tofile(tmp_path / f"set/{step}.bin")
        scan["label"][::step].astype("<u4").tofile(tmp_path / f"set/{step}.label")
    (tmp_path / "map.yaml").write_text(
        json.dumps({"classes": {n: k for k, n in enumerate(STREET.names)}})
    )
    return ("set", "--class-map", "map.yaml")


def test_two_scans_are_pooled_and_an_absent_class_counts_for_nothing():
    confusion = Confusion(STREET)
    confusion.add(sets(0, 0, 0, 7), np.array([0, 0, 7, 7]))
    confusion.add(np.append(sets(0, 0, 7), 0), np.array([0, 3, 255, 7]))
    assert confusion.iou == {"road": 60, "vehicle": 50}
    assert (confusion.miou, confusion.accuracy) == (55, pytest.approx(400 / 6))


def test_a_constant_predictor_scores_low(scan):
    confusion = Confusion(STREET)
    confusion.add(1 << scan["label"].astype(int), np.zeros(len(scan), np.uint8))
    assert confusion.miou < 10


def test_groups_take_any_of_their_classes():
    confusion = Confusion(STREET, {"made": ["building", "pole"], "road": ["road"]})
    confusion.add(np.array([0b1001000, 0b1001000, 0b1001, 1]), np.array([6, 9, 0, 0]))
    assert confusion.iou == {"made": 50, "road": 100}


def test_scores_match_scikit_learns(cli, dataset, segmenter, scan):
    status, out, _ = cli("evaluate", *dataset, "-o", "out")
    truth = np.concatenate([scan["label"][::step] for step in (1, 2, 3)])
    found = np.concatenate([segmenter.segment_records(scan[::s]).labels for s in (1, 2, 3)])
    iou = 100 * metrics.jaccard_score(truth, found, labels=np.unique(truth), average=None)
    scores = report()["scores"]
    assert status == 0
    assert list(scores["iou"].values()) == pytest.approx(iou)
    assert scores["miou"] == pytest.approx(iou.mean())
    assert scores["accuracy"] == pytest.approx(100 * metrics.accuracy_score(truth, found))
    assert f"{iou.mean():.1f}" in out
    page = Path("out/report.html").read_text()
    assert page.count("data:image/png") >= 3
    assert 'src="http' not in page


def test_a_bag_of_a_data_set_scores_the_same(cli, dataset):
    assert cli("make-bag", "set", "-o", "bag")[0] == 0
    cli("evaluate", *dataset, "-o", "files")
    cli("evaluate", "bag", *dataset[1:], "-o", "offline")
    assert report("files")["scores"] == report("offline")["scores"]


def test_live_and_offline_give_the_same_labels(cli, tmp_path, scan):
    inverted = scan[::4].copy()
    inverted["y"], inverted["z"] = -inverted["y"], -inverted["z"]
    bags.write(tmp_path / "bag", [inverted, inverted[::2].copy()], roll_deg=180)
    assert cli("evaluate", "bag", "--label-field", "label", "-o", "offline")[0] == 0
    assert cli("evaluate", "bag", "--label-field", "label", "-o", "live", "--live")[0] == 0
    assert (report("live")["live"]["sent"], report("live")["live"]["dropped"]) == (2, 0)
    assert report("live")["scores"] == report("offline")["scores"]


def test_without_ground_truth_the_rest_is_reported(cli, dataset):
    assert cli("evaluate", "set")[0] == 0
    found = report("evaluation-1")
    assert (found["scores"], found["frames"], len(found["latency_ms"])) == (None, 3, 4)
    assert "need ground truth" in cli("evaluate", "set", "--min-miou", 1)[2]


@pytest.mark.parametrize(
    ("limit", "value", "expected"),
    [
        ("--min-miou", 1, 0),
        ("--min-miou", 100, 1),
        ("--max-latency-ms", 1e9, 0),
        ("--max-latency-ms", 0, 1),
    ],
)
def test_thresholds_set_the_status(cli, dataset, limit, value, expected):
    assert cli("evaluate", *dataset, "-o", "out", limit, value)[0] == expected
    assert report()["frames"] == 3


def test_a_class_map_that_matches_nothing_is_an_error(cli, dataset):
    Path("map.yaml").write_text("classes: {road: 400}")
    assert "no point of set has a label" in cli("evaluate", *dataset)[2]


def test_the_robustness_table(cli, dataset):
    assert cli("evaluate", "set/3.bin", *dataset[1:], "-o", "out", "--robustness")[0] == 0
    table = report()["robustness"]
    assert len(table) == 13
    assert table["unchanged"] == pytest.approx(report()["scores"]["miou"], abs=0.1)
    assert table["every fourth beam"] != table["unchanged"]
    assert report()["placements"]["walking person"]["placements"] > 0


def test_a_checkpoint_scores_as_its_export_does(cli, dataset):
    weights = Path(__file__).parents[1] / "stored/v1/model.pt"
    labelled = ("set", "--class-map", weights.with_name("class_map.yaml"))
    assert cli("export", weights, "-o", "model.onnx")[0] == 0
    cli("evaluate", *labelled, "--model", weights, "-o", "torch")
    cli("evaluate", *labelled, "--model", "model.onnx", "-o", "runtime", "--backend", "cpu")
    assert (report("torch")["backend"], report("runtime")["backend"]) == ("pytorch", "cpu")
    assert report("torch")["scores"]["iou"] == pytest.approx(
        report("runtime")["scores"]["iou"], abs=0.05
    )
