"""A dense stage of linear layers, fused: a strip of rows goes through all of them in cache.

The layers are too narrow for a matrix library, whose separate passes for the bias, the residual
and ReLU take as long as its products.
"""

import numba
import numpy as np

from pc_perception.arrays import Array, inlined, inner_kernel, kernel
from pc_perception.parallel import Crew, Part, shared
from pc_perception.runtime.cpu.layers import Layer, layers_of
from pc_perception.runtime.cpu.simd import (
    Vector,
    floats_at,
    has_avx512,
    load16,
    load32,
    load_like,
    maximum,
    multiply_add,
    store,
)
from pc_perception.runtime.geometry import CHANNEL_STEP
from pc_perception.runtime.plan import Step

# Six rows of sixteen sums fill the registers of AVX2, and nearly those of NEON.
_TILE_ROWS = 6
# AVX-512 has room for twice as many, and needs them to keep its multipliers busy.
_PANEL = 2 * CHANNEL_STEP
_TAKES_WHOLE_PANELS = has_avx512()
_STRIP_ROWS = 8 * _TILE_ROWS
_NONE = -1
# The columns of a program, which has a row for each layer.
_SOURCE, _RESULT, _RESIDUAL, _FIRST_WEIGHT, _RELU = range(5)


class FusedStage:
    """Tensors are numbered: the step's inputs, its outputs, and then those in between."""

    def __init__(self, crew: Crew, layers: list[Layer], widths: dict[str, int]) -> None:
        numbers = {None: _NONE} | {name: number for number, name in enumerate(widths)}
        panels = [np.empty((0, _PANEL), np.float32)]
        program = []
        for layer in layers:
            first = _NONE if layer.weights is None else sum(map(len, panels))
            tensors = (layer.source, layer.result, layer.residual)
            program.append([*(numbers[name] for name in tensors), first, layer.relu])
            if layer.weights is not None and layer.bias is not None:
                panels += _panels(layer.weights, layer.bias)
        self._crew = crew
        self._constants = (
            np.array(program, np.int64),
            np.concatenate(panels),
            np.array(list(widths.values())),
        )

    def __call__(self, inputs: list[Array], outputs: list[Array]) -> None:
        addresses = np.array([_address(array) for array in inputs + outputs])
        self._crew.share(_run, len(outputs[0]), *self._constants, addresses)


def fused_stage(crew: Crew, step: Step) -> FusedStage | None:
    """None unless the stage is a chain of linear layers whose shapes the kernel can take."""
    assert step.stage is not None
    ports = [*step.stage.graph.input, *step.stage.graph.output]
    widths = {port.name: port.type.tensor_type.shape.dim[1].dim_value for port in ports}
    layers = []
    for layer in layers_of(step) or ():
        inputs = widths.get(layer.source, 0)
        shape = (inputs, inputs) if layer.weights is None else layer.weights.shape
        width = shape[1]
        is_whole = width % CHANNEL_STEP == 0
        fits = 0 < inputs == shape[0] and widths.setdefault(layer.result, width) == width
        fits &= layer.bias is None or len(layer.bias) == width
        fits &= layer.residual is None or (is_whole and widths.get(layer.residual) == width)
        if not fits:
            return None
        layers.append(layer)
        if layer.weights is not None and not is_whole:  # made whole, and then cut to size
            layers.append(Layer(f"{layer.result} padded", layer.result))
            layer.result = layers[-1].source
            widths[layer.result] = width + -width % CHANNEL_STEP
    return FusedStage(crew, layers, widths) if layers else None


def _panels(weights: Array, bias: Array) -> list[Array]:
    """A panel's columns at a time: their bias, and then their weights."""
    whole = np.vstack([bias, weights]).astype(np.float32)
    whole = np.pad(whole, ((0, 0), (0, -len(bias) % _PANEL)))
    return np.hsplit(whole, whole.shape[1] // _PANEL)


@kernel
def _address(tensor: Array) -> int:
    """Outside a kernel, `ctypes` takes several times as long."""
    return int(np.int64(tensor.ctypes.data))


@inner_kernel
def _multiply(
    source: Array, panels: Array, residual: Array, floor: np.float32, result: Array
) -> None:
    """`residual` may have no rows."""
    column = 0
    while column < result.shape[1]:
        panel = panels[column // _PANEL * (source.shape[1] + 1) :]
        if _TAKES_WHOLE_PANELS and column + _PANEL <= result.shape[1]:
            _fill_columns(load32(panel, 0, 0), source, panel, residual, floor, result, column)
            column += _PANEL
        else:
            bias = load16(panel, 0, column % _PANEL)
            _fill_columns(bias, source, panel, residual, floor, result, column)
            column += CHANNEL_STEP


@inlined
def _fill_columns(
    bias: Vector,
    source: Array,
    panel: Array,
    residual: Array,
    floor: np.float32,
    result: Array,
    column: int,
) -> None:
    """As many as `bias` has lanes. A tile that overhangs the strip repeats its last row."""
    last = len(result) - 1
    for top in range(0, len(result), _TILE_ROWS):
        a = np.uint64(top)
        b = np.uint64(min(top + 1, last))
        c = np.uint64(min(top + 2, last))
        d = np.uint64(min(top + 3, last))
        e = np.uint64(min(top + 4, last))
        f = np.uint64(min(top + 5, last))
        sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = bias
        for k in range(source.shape[1]):
            weights = load_like(bias, panel, 1 + k, column % _PANEL)
            sum_a = multiply_add(weights, source[a, k], sum_a)
            sum_b = multiply_add(weights, source[b, k], sum_b)
            sum_c = multiply_add(weights, source[c, k], sum_c)
            sum_d = multiply_add(weights, source[d, k], sum_d)
            sum_e = multiply_add(weights, source[e, k], sum_e)
            sum_f = multiply_add(weights, source[f, k], sum_f)
        if len(residual):
            sum_a = sum_a + load_like(bias, residual, a, column)
            sum_b = sum_b + load_like(bias, residual, b, column)
            sum_c = sum_c + load_like(bias, residual, c, column)
            sum_d = sum_d + load_like(bias, residual, d, column)
            sum_e = sum_e + load_like(bias, residual, e, column)
            sum_f = sum_f + load_like(bias, residual, f, column)
        store(result, a, column, maximum(sum_a, floor))
        store(result, b, column, maximum(sum_b, floor))
        store(result, c, column, maximum(sum_c, floor))
        store(result, d, column, maximum(sum_d, floor))
        store(result, e, column, maximum(sum_e, floor))
        store(result, f, column, maximum(sum_f, floor))


@inner_kernel
def _copy(source: Array, floor: np.float32, result: Array) -> None:
    whole = result.shape[1] - result.shape[1] % CHANNEL_STEP
    for row in range(len(result)):
        for column in range(0, whole, CHANNEL_STEP):
            store(result, row, column, maximum(load16(source, row, column), floor))
        for column in range(np.uint32(whole), np.uint32(result.shape[1])):
            result[row, column] = max(source[row, column], floor)


@inner_kernel
def _strip(starts: Array, widths: Array, tensor: int, rows: int) -> Array:
    return numba.carray(floats_at(starts[tensor]), (rows * (tensor != _NONE), widths[tensor]))


@shared(rows_per_part=4 * _STRIP_ROWS)
def _run(program: Array, panels: Array, widths: Array, addresses: Array, part: Part) -> None:
    between = np.empty((len(widths) - len(addresses), _STRIP_ROWS * widths.max()), np.float32)
    starts = np.empty(len(widths), np.int64)
    for first in range(part.start, part.end, _STRIP_ROWS):
        rows = min(part.end - first, _STRIP_ROWS)
        for tensor in range(len(addresses)):
            starts[tensor] = addresses[tensor] + first * widths[tensor] * panels.itemsize
        for tensor in range(len(between)):
            starts[len(addresses) + tensor] = between.ctypes.data + tensor * between.strides[0]
        for layer in range(len(program)):
            source = _strip(starts, widths, program[layer, _SOURCE], rows)
            result = _strip(starts, widths, program[layer, _RESULT], rows)
            floor = np.float32(0 if program[layer, _RELU] else -np.inf)
            if program[layer, _FIRST_WEIGHT] == _NONE:
                _copy(source, floor, result)
            else:
                residual = _strip(starts, widths, program[layer, _RESIDUAL], rows)
                _multiply(source, panels[program[layer, _FIRST_WEIGHT] :], residual, floor, result)
