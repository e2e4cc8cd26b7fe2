"""Times `Segmenter.segment` in turn with Patchwork++: `against_patchwork.py [SCANS ...]`.

It needs `pip install pypatchworkpp`. Simulated scans of each size are timed too.
"""

import sys

import numpy as np
import pypatchworkpp

from pc_perception import Segmenter
from pc_perception.benchmark.measuring import SIMULATED, Trial
from pc_perception.benchmark.pacing import paced
from pc_perception.cloud.fields import xyz_of

ROUNDS = 4


def compare(segmenter: Segmenter, workload: str) -> str:
    """A row of the table."""
    scans = Trial(workload, {}, 0).scans()
    clouds = [
        np.column_stack([xyz_of(scan), scan["intensity"]]).astype(np.float32) for scan in scans
    ]
    peer = pypatchworkpp.patchworkpp(pypatchworkpp.Parameters())
    runs = range(len(clouds))
    ours = []
    theirs = []
    for _ in range(1 + ROUNDS):
        ours.append(paced(lambda k: segmenter.segment(clouds[k][:, :3], clouds[k][:, 3]), runs)[0])
        theirs.append(paced(lambda k: peer.estimateGround(clouds[k]), runs)[0])
    own_ms = np.median(ours[1:])
    peer_ms = np.median(theirs[1:])
    return f"{workload[-20:]:<22}{own_ms:8.1f}{peer_ms:14.1f}{own_ms / peer_ms:8.1f}"


if __name__ == "__main__":
    with Segmenter(backend="cpu") as default:
        rows = [compare(default, workload) for workload in [*sys.argv[1:], *SIMULATED]]
    print(f"{'input':<22}{'ours ms':>8}{'Patchwork++':>14}{'ratio':>8}", *rows, sep="\n")
