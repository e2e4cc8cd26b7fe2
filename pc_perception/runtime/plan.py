"""Cuts a model's graph at its custom operators into steps, and shares buffers between them.

What lies between operators works row by row on one level, so a back end may run such a dense stage
on any range of rows: on several threads, or in pieces that fit an engine.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pc_perception.arrays import Array
from pc_perception.runtime.signatures import POINTS, Kind, result_kind

DOMAIN = "pc_perception"
DENSE = "Dense"
ROWS = "rows"


@dataclass(frozen=True)
class Step:
    """One operator, or a dense stage with its own ONNX model. `level` is that of its outputs."""

    operator: str
    level: int
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    stage: onnx.ModelProto | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """Tensors in `widths` are (rows of their level, width) float32. Those with one slot never
    live at the same time. Other values, the tiles and the graphs, belong to the back end."""

    steps: list[Step]
    widths: dict[str, int]
    slots: dict[str, int]
    constants: dict[str, Array]

    @property
    def isolated(self) -> bool:
        """Whether the network works on the points of isolated blocks, and not on voxels."""
        return self.steps[0].operator == "Sample"


def cut(proto: onnx.ModelProto, classes: int) -> Plan:
    """Raises ValueError for a graph on which the kernels would go out of bounds."""
    graph = proto.graph
    if any(tensor.external_data for tensor in graph.initializer):
        raise ValueError("it keeps its weights in another file")
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ValueError("some of its weights are not finite")
    shapes = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    widths = {name: dims[1].dim_value for name, dims in shapes.items() if len(dims) == 2}

    # A dense node joins the stage that follows the last operator that it depends on.
    level, after = {"points": 0}, {"points": -1}
    groups: dict[tuple[int, int], list[onnx.NodeProto]] = defaultdict(list)
    for index, node in enumerate(graph.node):
        fed = [name for name in node.input if name and name not in weights]
        if node.domain == DOMAIN:
            own = next((a.i for a in node.attribute if a.name == "level"), 0)
            key = (index, -1)
        else:
            if len({level[name] for name in fed}) != 1:
                raise ValueError(f"its {node.op_type} has inputs of the wrong shape")
            own = level[fed[0]]
            key = (max(after[name] for name in fed), own)
        groups[key].append(node)
        for name in node.output:
            level[name], after[name] = own, key[0]

    steps = []
    for key, nodes in sorted(groups.items()):
        if key[1] < 0:
            (node,) = nodes
            given = {a.name: a.s.decode() or helper.get_attribute_value(a) for a in node.attribute}
            ports = ((*node.input,), (*node.output,))
            steps.append(Step(node.op_type, given.pop("level", 0), *ports, settings=given))
        else:
            outside = {
                n for k, others in groups.items() if k != key for o in others for n in o.input
            }
            steps.append(_dense_step(proto, nodes, key[1], outside, widths))
    constants = {name: weights[name] for step in steps for name in step.inputs if name in weights}
    widths = {name: widths[name] for step in steps for name in step.outputs if name in widths}
    _check(steps, widths, constants, classes)
    return Plan(steps, widths, _slots(steps, widths), constants)


def _dense_step(
    proto: onnx.ModelProto,
    nodes: list[onnx.NodeProto],
    level: int,
    used_outside: set[str],
    widths: dict[str, int],
) -> Step:
    made = [name for node in nodes for name in node.output]
    used = dict.fromkeys(name for node in nodes for name in node.input if name not in made)
    weights = [tensor for tensor in proto.graph.initializer if tensor.name in used]
    inputs = tuple(name for name in used if name and all(name != w.name for w in weights))
    outputs = tuple(name for name in made if name in used_outside)

    def values(names: tuple[str, ...]) -> list[onnx.ValueInfoProto]:
        kind = onnx.TensorProto.FLOAT
        return [helper.make_tensor_value_info(name, kind, [ROWS, widths[name]]) for name in names]

    graph = helper.make_graph(nodes, "stage", values(inputs), values(outputs), weights)
    standard = [opset for opset in proto.opset_import if not opset.domain]
    stage = helper.make_model(graph, opset_imports=standard, ir_version=proto.ir_version)
    return Step(DENSE, level, inputs, outputs, stage)


def _check(
    steps: list[Step],
    widths: dict[str, int],
    constants: dict[str, Array],
    classes: int,
) -> None:
    """Compare each operator's inputs and outputs with its signature."""
    kinds: dict[str, Kind] = {"points": POINTS}
    kinds |= {name: ("float32", *a.shape) for name, a in constants.items() if a.dtype == np.float32}
    ends = [k for k, step in enumerate(steps) if step.operator in ("Tile", "Sample", "Label")]
    if ends != [0, len(steps) - 1] or steps[-1].operator != "Label":
        raise ValueError("its graph does not run from Tile or Sample to Label")
    for step in steps:
        inputs = [kinds[name] for name in step.inputs]
        if step.operator == DENSE:
            if inputs != [(step.level, widths.get(name)) for name in step.inputs]:
                raise ValueError("a dense stage has inputs of the wrong shape")
            kinds |= {name: (step.level, widths[name]) for name in step.outputs}
        else:
            width = classes if step is steps[-1] else widths.get(step.outputs[0], 0)
            signature = (step.operator, step.level, step.settings, inputs, width)
            kinds[step.outputs[0]] = result_kind(*signature)


def _slots(steps: list[Step], widths: dict[str, int]) -> dict[str, int]:
    """Each tensor takes the free buffer that is nearest to its likely size."""
    last_use = {name: index for index, step in enumerate(steps) for name in step.inputs}
    busy_until, sizes, slots = list[int](), list[float](), {}
    for index, step in enumerate(steps):
        for name in filter(widths.__contains__, step.outputs):
            size = widths[name] / 2**step.level
            free = [(abs(sizes[k] - size), k) for k, end in enumerate(busy_until) if end < index]
            slot = slots[name] = min(free)[1] if free else len(sizes)
            if not free:
                busy_until.append(index)
                sizes.append(size)
            busy_until[slot], sizes[slot] = last_use.get(name, index), max(sizes[slot], size)
    return slots
