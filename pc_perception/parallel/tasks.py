"""Turns a kernel and its arguments into two addresses, which any thread can call."""

from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pc_perception.arrays import Array, inner_kernel, kernel
from pc_perception.parallel.board import TASK_PARAMETERS, lead


class Part(NamedTuple):
    """The rows that one call is to do, and the number of the thread that makes it."""

    start: int
    end: int
    thread: int


@dataclass
class SharedKernel:
    """`launch` takes a board, the number of rows, the rows in a part, and the arguments."""

    launch: Callable[[Array, int, int, tuple[object, ...]], bool]
    rows_per_part: int


def shared(rows_per_part: int) -> Callable[[Callable[..., None]], SharedKernel]:
    """As `kernel`, for `Crew.share`. The function's last parameter is a `Part`.

    A part should take some tens of microseconds.
    """

    def decorate(function: Callable[..., None]) -> SharedKernel:
        # numba caches by name, and cannot cache a closure, so each kernel gets a named copy.
        names = {
            "lead": lead,
            "_task_of": _task_maker(inner_kernel(function)),
            "__name__": __name__,
        }
        launch = FunctionType(_launch.__code__, names)
        launch.__qualname__ = f"{function.__module__}.{function.__name__}"
        return SharedKernel(kernel(launch), rows_per_part)

    return decorate


_task_of: Any = None


def _launch(board: Array, rows: int, rows_per_part: int, arguments: tuple[object, ...]) -> bool:
    function, held = _task_of(arguments)
    return lead(board, function, held, rows, rows_per_part)


def _task_maker(work: Callable[..., None]) -> Any:
    """An intrinsic that returns the address of a task that calls `work`, and its arguments'."""

    def task_of(typing: Any, arguments: Any) -> Any:
        callee = types.Dispatcher(work)
        part = types.NamedUniTuple(types.uint32, len(Part._fields), Part)
        call = typing.resolve_function_type(callee, (*arguments, part), {})

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            held = cgutils.alloca_once_value(builder, args[0])
            convention = context.call_conv
            kind = convention.get_function_type(types.none, TASK_PARAMETERS)
            task = cgutils.get_or_insert_function(builder.module, kind, "task")
            task.linkage = "internal"
            inner = type(builder)(task.append_basic_block())
            address, *fields = convention.decode_arguments(inner, TASK_PARAMETERS, task)
            values = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(address, held.type)))
            context.get_function(callee, call)(
                inner, [*values, context.make_tuple(inner, part, fields)]
            )
            convention.return_native_none(inner)
            addresses = [builder.ptrtoint(pointer, cgutils.intp_t) for pointer in (task, held)]
            return context.make_tuple(builder, signature.return_type, addresses)

        return types.UniTuple(types.intp, 2)(arguments), emit

    return intrinsic(task_of)
