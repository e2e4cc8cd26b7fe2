"""The fused kernel against ONNX Runtime."""

from dataclasses import replace

import numpy as np
import pytest
from onnx import ModelProto, numpy_helper

from pc_perception.runtime.cpu.dense import fused_stage
from pc_perception.runtime.cpu.onnx_stage import OnnxStage
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.runtime.model import load_model

PLAN = load_model().plan
STAGES = [step for step in PLAN.steps if step.stage]


@pytest.mark.parametrize("rows", [1, 5, 49, 601])
def test_every_stage_of_the_default_model_is_fused_and_right(rows):
    rng = np.random.default_rng(rows)
    space = Workspace(2)
    for step in STAGES:
        inputs = [rng.standard_normal((rows, PLAN.widths[n]), np.float32) for n in step.inputs]
        results = []
        for stage in (fused_stage(space, step), OnnxStage(space, step)):
            outputs = [np.full((rows + 1, PLAN.widths[n]), 7, np.float32) for n in step.outputs]
            stage(inputs, [output[:rows] for output in outputs])
            results.append(np.hstack(outputs))
        np.testing.assert_allclose(*results, rtol=1e-4, atol=1e-3)
        assert (results[0][-1] == 7).all()


@pytest.mark.parametrize("change", ["operator", "attribute", "weights", "bias"])
def test_any_other_stage_is_left_to_onnx_runtime(change):
    stage = ModelProto()
    stage.CopyFrom(STAGES[0].stage)
    graph = stage.graph
    if change == "operator":
        graph.node[1].op_type = "Tanh"
    elif change == "attribute":
        next(each for each in graph.node[0].attribute if each.name == "alpha").f = 2
    else:
        tensor = next(t for t in graph.initializer if len(t.dims) == 1 + (change == "weights"))
        shorter = numpy_helper.to_array(tensor)[..., 1:]
        tensor.CopyFrom(numpy_helper.from_array(shorter, tensor.name))
    assert fused_stage(Workspace(), replace(STAGES[0], stage=stage)) is None
