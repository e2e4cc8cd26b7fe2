"""What kernels lack for working together: atomics on an int64 array, a clock, and yielding."""

import time
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_ORDER = "seq_cst"
_INT = ir.IntType(32)
_LONG = ir.IntType(64)


def _entry(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, args[0]).data, args[1:2]
    )


def _read(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_entry(context, builder, signature, args), _ORDER, 8)

    return types.int64(array, types.int64), emit


def _add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", _entry(context, builder, signature, args), args[2], _ORDER)

    return types.int64(array, types.int64, types.int64), emit


def _replace(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entry = _entry(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(entry, args[2], args[3], _ORDER), 1)

    return types.boolean(array, types.int64, types.int64, types.int64), emit


def _call_libc(builder: Any, name: str, *arguments: Any) -> None:
    kind = ir.FunctionType(_INT, [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _now_ns(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        timespec = cgutils.alloca_once(builder, ir.ArrayType(_LONG, 2))
        _call_libc(builder, "clock_gettime", _INT(time.CLOCK_MONOTONIC), timespec)
        seconds, nanoseconds = cgutils.unpack_tuple(builder, builder.load(timespec))
        return builder.add(builder.mul(seconds, _LONG(10**9)), nanoseconds)

    return types.int64(), emit


def _give_way(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _call_libc(builder, "sched_yield")

    return types.void(), emit


atomic_read: Any = intrinsic(_read)
atomic_add: Any = intrinsic(_add)
# Returns whether the entry still held the old value.
atomic_replace: Any = intrinsic(_replace)
now_ns: Any = intrinsic(_now_ns)
give_way: Any = intrinsic(_give_way)
