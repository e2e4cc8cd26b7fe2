"""Times all of a scan on a GPU but its dense stages, and needs no TensorRT.

    PYTHONPATH=test/gpu/stand_ins python tools/gpu_times.py [SCANS ...]

The stand-in's engines run until the buckets fit, and then do nothing. Under
`ncu --metrics gpu__time_duration.sum`, the last launches give each kernel's own time.
"""

import sys

import numpy as np
import tensorrt

from pc_perception import Segmenter
from pc_perception.benchmark.measuring import SIMULATED, Trial
from pc_perception.benchmark.pacing import paced

AT_ONCE_RUNS = 300
PACED_RUNS = 20


def measure(workload: str) -> str:
    """A row of the table."""
    clouds = Trial(workload, {}, 0).clouds()
    tensorrt.control.idle = False
    with Segmenter(backend="tensorrt") as segmenter:
        for cloud in clouds:
            segmenter.segment(*cloud)
        tensorrt.control.idle = True

        def call(run: int) -> None:
            segmenter.segment(*clouds[run % len(clouds)])

        at_once_ms = np.median(paced(call, range(AT_ONCE_RUNS), period_s=0)[0])
        paced_ms = np.median(paced(call, range(PACED_RUNS))[0])
    return f"{workload[-20:]:<22}{at_once_ms:12.2f}{paced_ms:12.2f}"


if __name__ == "__main__":
    print(f"{'input':<22}{'at once ms':>12}{'10 Hz ms':>12}")
    for name in [*sys.argv[1:], *SIMULATED]:
        print(measure(name), flush=True)
