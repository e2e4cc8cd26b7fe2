"""The classifier and the part segmenter, on generated shapes in the benchmarks' file formats."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest

from pc_perception.training.shape_scores import instance_iou

POINTS = 64


def generate(count, seed):
    """Balls, rods and discs. Each has an upper and a lower part."""
    rng = np.random.default_rng(seed)
    kinds, xyz = np.arange(count) % 3, rng.normal(size=(count, POINTS, 3))
    xyz *= np.array([[1, 1, 1], [0.05, 0.05, 1], [1, 0.05, 1]])[kinds, None]
    xyz /= np.linalg.norm(xyz, axis=2).max(axis=1)[:, None, None]
    return xyz.astype(np.float32), kinds, 2 * kinds[:, None] + (xyz[..., 2] > 0)


@pytest.fixture
def files(cli):
    for folder in ("modelnet", "scanobjectnn", "shapenet", "corrupted"):
        Path(folder).mkdir()
    for seed, split in enumerate(("train", "test")):
        xyz, kinds, parts = generate(60 if seed == 0 else 18, seed)
        column = kinds[:, None].astype(np.uint8)
        for name, content in {
            f"modelnet/ply_data_{split}0.h5": {"label": column, "normal": xyz},
            f"scanobjectnn/{split}_objectdataset.h5": {
                "label": kinds.astype(np.int32),
                "mask": parts,
            },
            f"shapenet/ply_data_{split}0.h5": {"label": column, "pid": parts.astype(np.uint8)},
        }.items():
            with h5py.File(name, "w") as file:
                file.update(content | {"data": xyz})
    np.save(
        "corrupted/data_gaussian_1.npy", xyz + np.random.default_rng(0).normal(0, 0.005, xyz.shape)
    )
    np.save("corrupted/data_occlusion_1.npy", xyz[:, :50])
    np.save("corrupted/label.npy", column)


def train(cli, folder, **settings):
    sources = {
        "train": [{"path": folder, "exclude": ["*test*"]}],
        "validation": [{"path": folder, "include": ["*test*"]}],
    }
    common = {
        "batch_size": 6,
        "steps": 100,
        "optimiser": "adamw",
        "learning_rate": 0.002,
        "loss": "plain",
    }
    Path("shapes.yaml").write_text(json.dumps(sources | common | settings))
    return cli("train", "shapes.yaml", "-o", "run", "--threads", 1)


def scores(cli, *arguments):
    lines = cli("evaluate", *arguments, "--model", "run/model.pt")[1].splitlines()
    rows = [line.replace(" noise points", "").split() for line in lines[1:]]
    return {row[0]: float(row[1]) for row in rows}


def test_the_classifier_learns(cli, files):
    network = {"preset": "classifier", "points": POINTS, "embedding": 32, "switches": {"radius": 3}}
    assert "category ids from 0 to 2" in train(cli, "modelnet", network=network, classes=2)[2]
    assert (
        "class accuracy"
        in train(cli, "modelnet", network=network, classes=3, label_smoothing=0.1)[1]
    )
    assert scores(cli, "scanobjectnn")["test_objectdataset.h5"] > 80
    table = scores(cli, "corrupted", "--robustness")
    assert table["data_gaussian_1.npy"] > 80
    assert table["all"] > 70 > table["100"]


def test_the_part_segmenter_learns(cli, files):
    network = {"preset": "parts", "points": POINTS, "parts": [2, 2, 2], "switches": {"radius": 3}}
    assert "no part labels" in train(cli, "modelnet", network=network, classes=6)[2]
    assert train(cli, "shapenet", network=network, classes=6)[0] == 0
    table = scores(cli, "shapenet/ply_data_test0.h5", "--robustness")
    assert table["ply_data_test0.h5"] > 65
    assert table["100"] < table["1"]


def test_instance_iou_by_hand():
    found, truth = np.array([2, 2, 3, 0]), np.array([2, 3, 3, 3])
    assert instance_iou(found, truth, (2, 3), 1) == pytest.approx((1 / 2 + 1 / 3 + 1) / 3)
