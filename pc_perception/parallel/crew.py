"""A caller and its helper threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import TypeVar, cast

from pc_perception.parallel.board import DISMISSED, assist, new_board
from pc_perception.parallel.tasks import SharedKernel

# Below this many rows, waking a thread takes longer than the work that it would take over.
_MIN_ROWS_PER_RANGE = 256
_First = TypeVar("_First")
_Second = TypeVar("_Second")


class Crew:
    """`threads` counts the caller. Helpers sleep when idle. Any thread may call `share`."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), thread_name_prefix="pc_perception")
        self._board = new_board()
        self._leading = threading.Lock()
        self._shifts: dict[int, Future[None] | None] = dict.fromkeys(range(1, threads))
        if threads > 1:  # so that no helper has to compile
            self._board[DISMISSED] = True
            assist(self._board, 1)

    def share(self, work: SharedKernel, rows: int, *arguments: object) -> None:
        """Call a kernel on parts that cover the rows. Which thread does which part varies."""
        sizes = (int(rows), work.rows_per_part)
        # While another caller has the helpers, this one works alone.
        if rows > work.rows_per_part and self._shifts and self._leading.acquire(blocking=False):
            try:
                self._wake_helpers()
                succeeded = work.launch(self._board, *sizes, arguments)
            finally:
                self._leading.release()
        else:
            succeeded = work.launch(new_board(), *sizes, arguments)
        if not succeeded:
            raise MemoryError("a kernel could not allocate its arrays")

    def _wake_helpers(self) -> None:
        self._board[DISMISSED] = False
        for thread, shift in self._shifts.items():
            if shift is None or shift.done():
                self._shifts[thread] = self._pool.submit(assist, self._board, thread)

    def parts(self, rows: int) -> int:
        """Into how many ranges `split` cuts that many rows."""
        return max(1, min(self.threads, rows // _MIN_ROWS_PER_RANGE))

    def split(self, rows: int, work: Callable[[int, int, int], object]) -> None:
        """Call Python's `work(part, first_row, end_row)` on fixed ranges, for long tasks."""
        parts = self.parts(rows)
        ends = [rows * part // parts for part in range(parts + 1)]
        self._each([partial(work, part, ends[part], ends[part + 1]) for part in range(parts)])

    def both(
        self, first: Callable[[], _First], second: Callable[[], _Second]
    ) -> tuple[_First, _Second]:
        """Make two Python calls side by side. That gains only while they are in kernels."""
        return cast(tuple[_First, _Second], tuple(self._each([first, second])))

    def _each(self, calls: Sequence[Callable[[], object]]) -> list[object]:
        if not self._shifts:
            return [call() for call in calls]
        self._board[DISMISSED] = True
        futures = [self._pool.submit(call) for call in calls[1:]]
        try:
            results = [calls[0]()]
            for future, call in zip(futures, calls[1:], strict=True):
                # Do not wait for a thread that is not awake, as on a busy machine or after a fork.
                results.append(call() if future.cancel() else future.result())
        except BaseException:
            wait([future for future in futures if not future.cancel()])
            raise
        return results

    def close(self) -> None:
        """Stop the helpers. The caller can still `share`, alone."""
        self._shifts = {}
        self._pool.shutdown()


ALONE = Crew()
