"""The board on which a leader posts a task, and from which every thread claims its parts.

The leader claims from the front and helpers from the back, so each tends to get the rows that its
cache holds. The leader waits only for parts that were claimed, and never for a helper to wake.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from pc_perception.arrays import Array, inner_kernel, kernel
from pc_perception.parallel.primitives import (
    atomic_add,
    atomic_read,
    atomic_replace,
    give_way,
    now_ns,
)

# A task takes the address of its arguments, and a part's start, end and thread.
TASK_PARAMETERS = (types.intp, types.uint32, types.uint32, types.uint32)
# Longer than Python takes between two kernels, and far shorter than the time between two scans.
_PATIENCE_NS = 400_000
# The unclaimed parts run from the upper half of that entry to its lower half.
_UNCLAIMED, _UNFINISHED, _FAILED, _FUNCTION, _ARGUMENTS, _ROWS, _ROWS_PER_PART, DISMISSED = range(8)
_HALF = 32


def new_board() -> Array:
    """With no task on it."""
    return np.zeros(DISMISSED + 1, np.int64)


def _call(_: Any, function: Any, held: Any, start: Any, end: Any, thread: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(types.none, TASK_PARAMETERS)
        task = builder.inttoptr(args[0], kind.as_pointer())
        status, _ = convention.call_function(builder, task, types.none, TASK_PARAMETERS, args[1:])
        return status.is_ok

    return types.boolean(types.intp, *TASK_PARAMETERS), emit


_succeeds: Any = intrinsic(_call)


@inner_kernel
def _do_parts(board: Array, thread: int) -> bool:
    """Until none is left. Returns whether there were any."""
    has_worked = False
    while True:
        unclaimed = atomic_read(board, _UNCLAIMED)
        first = unclaimed >> _HALF
        end = unclaimed - (first << _HALF)
        if first == end:
            return has_worked
        if not atomic_replace(
            board, _UNCLAIMED, unclaimed, unclaimed + (-1 if thread else 1 << _HALF)
        ):
            continue
        # The task stays on the board until this part is finished.
        start = (end - 1 if thread else first) * board[_ROWS_PER_PART]
        stop = min(start + board[_ROWS_PER_PART], board[_ROWS])
        if not _succeeds(board[_FUNCTION], board[_ARGUMENTS], start, stop, thread):
            atomic_add(board, _FAILED, 1)
        atomic_add(board, _UNFINISHED, -1)
        has_worked = True


@inner_kernel
def lead(board: Array, function: int, arguments: int, rows: int, rows_per_part: int) -> bool:
    """Post a task, and work on it until it is finished. Returns whether no part raised."""
    parts = (rows + rows_per_part - 1) // rows_per_part
    board[_FUNCTION] = function
    board[_ARGUMENTS] = arguments
    board[_ROWS] = rows
    board[_ROWS_PER_PART] = rows_per_part
    board[_UNFINISHED] = parts
    board[_FAILED] = 0
    atomic_replace(board, _UNCLAIMED, atomic_read(board, _UNCLAIMED), parts)
    _do_parts(board, int(np.int64(0)))  # not a literal, which would be compiled apart
    while atomic_read(board, _UNFINISHED):
        give_way()
    return not board[_FAILED]


@kernel
def assist(board: Array, thread: int) -> None:
    """Work on whatever is posted, until nothing has been for a while."""
    deadline = now_ns() + _PATIENCE_NS
    while now_ns() < deadline and not atomic_read(board, DISMISSED):
        if _do_parts(board, thread):
            deadline = now_ns() + _PATIENCE_NS
        else:
            give_way()
