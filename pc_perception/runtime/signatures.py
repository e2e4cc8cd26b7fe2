"""What each operator takes. Kernels check no bounds, so a model is checked before it runs."""

from collections.abc import Sequence
from typing import Any

from pc_perception.runtime.geometry import (
    BLOCK_BUDGET,
    BLOCK_LEVEL,
    CHANNEL_STEP,
    EDGE_WIDTH,
    FEATURE_WIDTH,
    KEY_WIDTH,
    MAX_NEIGHBOURS,
)
from pc_perception.runtime.host.block_graphs import DILATIONS

# A tensor's kind is (level, width), a constant's ("float32", *shape), and a graph's of any
# network but `street` ("Edges", level, source level, whether it has offsets and weights).
Kind = tuple[Any, ...]
POINTS, _TILES, _BLOCKS = ("points",), ("Tile", 0), ("Sample", 0)


def result_kind(
    operator: str, at: int, settings: dict[str, Any], inputs: Sequence[Kind], width: int
) -> Kind:
    """Raises ValueError unless the inputs and settings fit. `width` is the result's, if any."""
    whole, third = width > 0 and width % CHANNEL_STEP == 0, width // 3
    graph = inputs[0] if inputs[0][0] == "Edges" else ("Edges", at, settings.get("source"), None)
    source, limit = graph[2], settings.get("limit", 0)
    edges, limited = (
        ("Edges", at, source, True),
        isinstance(limit, int) and 0 < limit <= BLOCK_BUDGET,
    )
    result: Kind = (at, width)
    expected: list[Kind]
    match operator:
        case "Tile" | "Sample":
            expected, allowed, result = [POINTS], at == 0, (operator, 0)
        case "VoxelFeatures":
            expected, allowed = [_TILES], at == 0 and width == FEATURE_WIDTH
        case "BallQuery":
            expected, allowed, result = [_TILES], at > 0, (operator, at)
        case "Attention":
            packed = inputs[1][-1]
            expected, result = [("BallQuery", at), (at, packed)], (operator, at)
            allowed = packed >= 2 * KEY_WIDTH and packed % CHANNEL_STEP == 0
        case "DiffConv":
            packed = third if inputs[1] == (at, third) else third + 2 * KEY_WIDTH
            expected = [("Attention", at), (at, packed), ("float32", 3, third)]
            allowed = whole and width % 3 == 0
        case "Pool":
            expected, allowed = [_TILES, (at - 1, width)], whole
        case "Unpool":
            expected, allowed = [_TILES, (at + 1, width), (at, width)], whole
        case "Nearest":
            expected, result = [_TILES, (at, 3)][: len(inputs)], ("Edges", at, at, "offsets")
            allowed = at > 0 and limited and limit <= MAX_NEIGHBOURS
        case "Coordinates":
            expected, allowed = [_BLOCKS], width == 3
        case "BlockBall":
            expected, result = [_BLOCKS], ("Edges", at, source, limited)
            sizes = (settings["radius"], settings["bandwidth"])
            allowed = (limited or limit == 0) and settings["dilation"] in DILATIONS
            allowed = allowed and source in range(at + 1) and all(1e-4 < s < 1e4 for s in sizes)
        case "BlockNearest":
            expected, allowed, result = [_BLOCKS], limited and source in range(BLOCK_LEVEL), edges
        case "KeyPoints":
            expected, allowed, result = [_BLOCKS], source in range(at + 1), edges
        case "Attend":
            keys = inputs[1][-1]
            expected = [(*edges[:3], graph[3]), (at, keys), (source, keys), (source, width)]
            allowed = whole
        case "EdgeMean":
            expected, allowed = [edges, (source, width)], whole
        case "EdgeMax":
            expected, allowed = [(*edges[:3], graph[3]), (source, width)], whole and limited
        case "EdgeMlp":
            weights = [("float32", 4, width), ("float32", width, width)]
            expected = [(*edges[:3], graph[3]), *weights, (source, width)][: max(len(inputs), 3)]
            allowed = width == EDGE_WIDTH and bool(graph[3])
        case "Label":
            expected, allowed = [_BLOCKS if inputs[0] == _BLOCKS else _TILES, (0, width)], True
        case _:
            raise ValueError(f"it uses the operator {operator}, which this release lacks")
    declared = (width > 0) == (result == (at, width))
    if not (allowed and declared and at in range(BLOCK_LEVEL) and list(inputs) == expected):
        raise ValueError(f"its {operator} at level {at} has inputs of the wrong shape")
    return result
