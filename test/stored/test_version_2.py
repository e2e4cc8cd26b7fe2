"""Configs and class maps of format 2. They must open for good, so never change them."""

from pathlib import Path

import numpy as np

from pc_perception import Segmenter
from pc_perception.classes import BUILDING, OBJECT, STREET
from pc_perception.files.class_map import ClassMap
from pc_perception.training.config import TrainingConfig

V2 = Path(__file__).with_name("v2")


def test_a_class_map():
    class_map = ClassMap.load(V2 / "class_map.yaml")
    sets = class_map.class_sets(np.array([0, 3, 11, 5]), STREET)
    assert sets.tolist() == [1, 1 << BUILDING | 1 << OBJECT, 1 << OBJECT, 0]
    assert class_map.groups(STREET)["solid"] == ["building", "object"]


def test_a_config_trains_twelve_classes(cli):
    assert cli("train", V2 / "train.yaml", "-o", "run")[0] == 0
    assert Segmenter("run/model.onnx", "cpu").classes == STREET


def test_a_config_that_shares_attention():
    assert TrainingConfig.load(V2 / "shared_attention.yaml").network.shared_attention


def test_a_config_with_a_map():
    config = TrainingConfig.load(V2 / "adapt.yaml")
    (source,) = config.train
    assert (config.remember, source.part, source.input.min_range_m) == (0.4, (0, 0.8), 0.5)
    assert (source.map, source.poses) == (str(V2 / "site.ply"), str(V2 / "site.poses.txt"))
