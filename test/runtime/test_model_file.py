import json
import re

import numpy as np
import onnx
import pytest

from pc_perception.errors import ModelError
from pc_perception.resources import DEFAULT_MODEL, SHARE
from pc_perception.runtime.model import load_model


def described(**changes):
    def spoil(proto):
        entry = proto.metadata_props[0]
        entry.value = json.dumps(json.loads(entry.value) | changes)

    return spoil


def node(proto, kind):
    return next(node for node in proto.graph.node if node.op_type == kind)


def not_finite(proto):
    tensor = proto.graph.initializer[0]
    tensor.raw_data = np.full(tensor.dims, np.nan, np.float32).tobytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda proto: proto.ClearField("metadata_props"), "not written by `pc-perception train`"),
        (described(format_version=99), "format 99.*upgrade"),
        (described(classes=[{"name": "one", "colour": [1, 2, 3]}]), "Label.*wrong shape"),
        (lambda proto: setattr(node(proto, "Pool"), "op_type", "Swim"), "operator Swim"),
        (lambda proto: setattr(node(proto, "Pool").attribute[0], "i", 3), "wrong shape"),
        (lambda proto: proto.graph.initializer[0].external_data.add(), "another file"),
        (not_finite, "not finite"),
    ],
)
def test_a_model_that_cannot_run_safely_is_refused(tmp_path, spoil, cause):
    spoil(proto := onnx.load(DEFAULT_MODEL))
    (tmp_path / "model.onnx").write_bytes(proto.SerializeToString())
    with pytest.raises(ModelError, match=cause):
        load_model(tmp_path / "model.onnx")


def test_a_missing_or_truncated_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="No such file"):
        load_model(tmp_path / "model.onnx")
    (tmp_path / "model.onnx").write_bytes(DEFAULT_MODEL.read_bytes()[:5000])
    with pytest.raises(ModelError, match="truncated"):
        load_model(tmp_path / "model.onnx")


@pytest.mark.parametrize("path", sorted((SHARE / "models").glob("*.onnx")), ids=lambda p: p.stem)
def test_shipped_models_are_small_and_hold_no_paths(path):
    content = path.read_bytes()
    assert len(content) < 5e6
    assert not re.search(rb"[\w/]{6}\.py", content)
    assert load_model(path).classes.names[9] == "person"
