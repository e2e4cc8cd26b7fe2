"""Short float32 vectors for numba kernels, which LLVM maps to AVX or NEON registers.

numba vectorises long flat loops well, but keeps the accumulators of a loop over a few neighbours in
memory. These types keep them in registers. `+`, `-` and `*` work between vectors, and with a scalar
on the right. Arrays must be two-dimensional, C-contiguous float32; nothing is bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

_FLOAT = ir.FloatType()
_INT = ir.IntType(32)


class Vector(types.Type):
    """The numba type of `lanes` float32 values."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(name=f"float32x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(lanes))


def _repeated(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, value, _INT(0)), empty, [0] * lanes)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, Vector):
        return value
    return _repeated(builder, context.cast(builder, value, kind, types.float32), lanes)


def _pointer(
    context: Any, builder: Any, signature: Any, args: Any, lanes: int, element: Any = _FLOAT
) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    row, column = (context.cast(builder, args[k], signature.args[k], types.intp) for k in (1, 2))
    index = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
    vector = ir.VectorType(element, lanes)
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _is_matrix(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.ndim == 2 and array.layout == "C")


def _loader(count: int, lanes: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = builder.load(_pointer(context, builder, signature, args, count), align=4)
            padded = [min(lane, count) for lane in range(lanes)]
            return _shuffle(builder, value, value.type(None), padded)

        return (Vector(lanes)(array, row, column), emit) if _is_matrix(array) else None

    return load


load32 = _loader(32, 32)
load16 = _loader(16, 16)
load8 = _loader(8, 8)
load4_padded_to_8 = _loader(4, 8)


def has_avx512() -> bool:
    """Whether numba compiles for a CPU that has it."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return "+avx512f" in features


def _load_like(_: Any, like: Any, array: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = like(array, row, column)
        return builder.load(_pointer(context, builder, place, args[1:], like.lanes), align=4)

    return (like(like, array, row, column), emit) if _is_matrix(array) else None


def _store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _pointer(context, builder, signature, args, value.lanes), align=4)

    return (types.void(array, row, column, value), emit) if _is_matrix(array) else None


def _full_like(_: Any, like: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[1], value, like.lanes)

    return like(like, value), emit


def _lanewise(apply: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return apply(builder, args[0], _broadcast(context, builder, args[1], right, left.lanes))

        return left(left, right), emit

    return operation


def _overload_operator(python_operator: Any, instruction: str) -> None:
    operation = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b))

    def choose(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return operation(left, right)

        return apply if isinstance(left, Vector) else None

    overload(python_operator)(choose)


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")


def _total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, half = args[0], vector.lanes // 2
        while half:
            low = _shuffle(builder, value, value, list(range(half)))
            high = _shuffle(builder, value, value, list(range(half, 2 * half)))
            value, half = builder.fadd(low, high), half // 2
        return builder.extract_element(value, _INT(0))

    return types.float32(vector), emit


def _multiply_add(_: Any, vector: Any, factor: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind] * 3), f"llvm.fmuladd.v{vector.lanes}f32"
        )
        scale = _broadcast(context, builder, args[1], factor, vector.lanes)
        return builder.call(function, [args[0], scale, args[2]])

    return vector(vector, factor, addend), emit


def _where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return then(left, right, then, otherwise), emit


def _count_bits(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


def _floats_at(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], _FLOAT.as_pointer())

    return types.CPointer(types.float32)(types.int64), emit


def _differences(_: Any, array: Any, row: Any, column: Any, origin: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_pointer(context, builder, signature, args, 8, _INT), align=4)
        return builder.sitofp(
            builder.sub(values, _repeated(builder, args[3], 8)), ir.VectorType(_FLOAT, 8)
        )

    return Vector(8)(array, row, column, types.int32), emit


def _lanes_below(_: Any, vector: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        below = builder.fcmp_ordered("<", args[0], _repeated(builder, args[1], vector.lanes))
        return builder.zext(builder.bitcast(below, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.uint64(vector, types.float32), emit


def _totals(_: Any, vectors: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def fold(first: Any, second: Any, lanes: list[int], apart: int) -> Any:
            others = _shuffle(builder, first, second, [lane + apart for lane in lanes])
            return builder.fadd(_shuffle(builder, first, second, lanes), others)

        values = cgutils.unpack_tuple(builder, args[0])
        while len(values) > 2:
            pairs = zip(values[::2], values[1::2], strict=True)
            values = [fold(*pair, [0, 2, 8, 10, 4, 6, 12, 14], 1) for pair in pairs]
        return fold(values[0], values[1], [0, 1, 2, 3, 8, 9, 10, 11], 4)

    return (Vector(8)(vectors), emit) if vectors == types.UniTuple(Vector(8), 8) else None


def _prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_pointer(context, builder, signature, args, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, keep, as data

    return types.void(array, row, column), emit


# Asks for an entry of a matrix of any type to be brought into the cache.
prefetch: Any = intrinsic(_prefetch)
floats_at: Any = intrinsic(_floats_at)
# Eight int32 of a row less an origin, which may wrap around, as floats.
differences8: Any = intrinsic(_differences)
# A bit for each lane that is less than a scalar.
lanes_below: Any = intrinsic(_lanes_below)
# The totals of eight vectors, as one.
totals: Any = intrinsic(_totals)
load_like: Any = intrinsic(_load_like)
store: Any = intrinsic(_store)
full_like: Any = intrinsic(_full_like)
total: Any = intrinsic(_total)
multiply_add: Any = intrinsic(_multiply_add)
where_greater: Any = intrinsic(_where_greater)
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
count_bits: Any = intrinsic(_count_bits)
