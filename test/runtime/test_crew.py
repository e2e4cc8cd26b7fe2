import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pc_perception.parallel import Crew, shared


@shared(rows_per_part=7)
def _tick(visits, threads, room, part):
    scratch = np.ones(room)
    for row in range(part.start, part.end):
        visits[row] += scratch.sum() == room
        threads[row] = part.thread


def ticked(crew, rows, room=200):
    visits = np.zeros(rows, np.int64)
    threads = np.full(rows, -1)
    crew.share(_tick, rows, visits, threads, room)
    assert (visits == 1).all()
    return set(threads.tolist())


@pytest.fixture
def crew():
    yield (made := Crew(3))
    made.close()


def test_each_row_is_done_once_and_helpers_take_part(crew):
    seen = set()
    for rows in [0, 1, 7, 8, *range(100, 2000), 200_000]:
        seen |= ticked(crew, rows)
    # On a busy machine, the caller may finish a short task before any helper has had a core.
    for _ in range(100):
        if len(seen) == 1:
            seen |= ticked(crew, 200_000, room=5000)
    assert {0} < seen <= {0, 1, 2}


def test_several_callers_can_share_one_crew(crew):
    with ThreadPoolExecutor(3) as callers:
        assert all(callers.map(lambda rows: ticked(crew, rows), range(1000, 1300)))


def test_two_calls_give_their_results_in_order_or_their_error(crew):
    assert crew.both(lambda: len(ticked(crew, 7)), lambda: "second") == (1, "second")
    with pytest.raises(ZeroDivisionError):
        crew.both(lambda: ticked(crew, 5000), lambda: 1 / 0)
    crew.close()
    assert crew.both(list, dict) == ([], {})


def test_a_part_that_cannot_allocate_is_an_error_and_the_crew_goes_on(crew):
    with pytest.raises(MemoryError):
        ticked(crew, 100, room=1 << 55)
    assert ticked(crew, 100)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_caller_works_alone_after_a_fork_or_a_close(crew):
    ticked(crew, 5000)
    child = multiprocessing.get_context("fork").Process(target=ticked, args=(crew, 5000))
    child.start()
    child.join(60)
    assert child.exitcode == 0
    crew.close()
    assert ticked(crew, 5000) == {0}
