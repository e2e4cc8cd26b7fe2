"""Reads a dense stage as a chain of linear layers, where it is one."""

from collections import Counter
from dataclasses import dataclass

import onnx
from onnx import helper, numpy_helper

from pc_perception.arrays import Array
from pc_perception.runtime.plan import Step

_PLAIN_GEMM = {"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 1}


@dataclass
class Layer:
    """result = source @ weights + bias + residual, then perhaps ReLU. Each term is optional."""

    source: str
    result: str
    weights: Array | None = None  # (inputs, outputs)
    bias: Array | None = None
    residual: str | None = None
    relu: bool = False


def layers_of(step: Step) -> list[Layer] | None:
    """None for a stage with other operators. No shape is checked here."""
    assert step.stage is not None
    graph = step.stage.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    readers = Counter([*step.outputs, *(name for node in graph.node for name in node.input)])
    layers: list[Layer] = []
    for node in graph.node:
        inputs = list(node.input)
        result = node.output[0]
        last = layers[-1] if layers else None
        can_fold = last and last.result in inputs and readers[last.result] == 1 and not last.relu
        if _is_linear(node, constants):
            layers.append(Layer(inputs[0], result, constants[inputs[1]].T, constants[inputs[2]]))
        elif last and can_fold and node.op_type == "Add" and last.residual is None:
            inputs.remove(last.result)
            (last.residual,) = inputs
            last.result = result
        elif last and can_fold and node.op_type == "Relu":
            last.relu = True
            last.result = result
        elif node.op_type == "Relu":
            layers.append(Layer(inputs[0], result, relu=True))
        else:
            return None
    return layers


def _is_linear(node: onnx.NodeProto, constants: dict[str, Array]) -> bool:
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    is_plain = _PLAIN_GEMM | {"transB": 0} | given == _PLAIN_GEMM
    ranks = [constants[name].ndim if name in constants else None for name in node.input]
    return node.op_type == "Gemm" and is_plain and ranks == [None, 2, 1]
