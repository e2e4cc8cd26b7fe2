"""`pc-perception demo`."""

import statistics
import time
from argparse import Namespace
from pathlib import Path

import numpy as np

from pc_perception.cli.options import model_settings
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.errors import PerceptionError
from pc_perception.evaluation.picture import draw
from pc_perception.evaluation.tables import class_shares, render
from pc_perception.files.atomic import atomic_output
from pc_perception.files.bags.writer import message_records
from pc_perception.files.formats import read_scan
from pc_perception.labelling.jobs import check_replaceable
from pc_perception.ros.clients.client import private_node, stamped_message
from pc_perception.ros.clients.replay import Replay
from pc_perception.runtime.model import load_model
from pc_perception.simulator import simulate

_RATE_HZ = 10


def run(options: Namespace) -> None:
    """The node runs in a process of its own, and everything stays on loopback."""
    picture = options.output or Path("demo.png")
    check_replaceable(picture, force=options.force or not options.output)
    classes = load_model(options.model).classes
    scan = (
        read_scan(options.input).records
        if options.input
        else simulate(3)[["x", "y", "z", "intensity"]]
    )
    records = message_records(scan)
    print(
        "Starting the node. Its first start compiles kernels, which takes about half a minute.",
        flush=True,
    )
    with private_node(model_settings(options)) as link:
        replay, delays, arrivals = Replay(*link), [], []
        times = np.arange(options.seconds * _RATE_HZ) / _RATE_HZ
        for answer in replay.run((t, stamped_message(records, round(t * 1e9))) for t in times):
            delays.append(answer.delay_ms)
            arrivals.append(time.perf_counter())
        if len(delays) < 2:
            raise PerceptionError(
                f"the node answered {len(delays)} clouds: {replay.status()['message']}"
            )
    labelled = decode(answer.message)
    counts = np.bincount(labelled["label"], minlength=len(classes.names)).tolist()
    print(f"\n{render(class_shares(dict(zip(classes.names, counts, strict=False))))}\n")
    print(
        f"{options.input or 'A simulated street'}: {len(records):,} points, sent at {_RATE_HZ} Hz"
    )
    print(
        f"{len(delays)} of {replay.sent} came back labelled,"
        f" at {(len(delays) - 1) / np.ptp(arrivals):.1f} Hz,"
        f" {statistics.median(delays):.0f} ms after they were sent (median)"
    )
    with atomic_output(picture) as staged:
        draw(xyz_of(labelled), labelled["label"], classes).save(staged, "PNG")
    print(f"picture: {picture}")
