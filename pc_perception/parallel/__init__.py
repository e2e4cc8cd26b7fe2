"""Runs a numba kernel on several threads, at a cost of about a microsecond for each call.

A scan is some hundred short kernels. Threads that sleep between them, or take the GIL, wake too
late to help. numba's own `prange` waits for every thread, which a busy robot may not schedule.
"""

from pc_perception.parallel.crew import ALONE, Crew
from pc_perception.parallel.tasks import Part, shared

__all__ = ["ALONE", "Crew", "Part", "shared"]
