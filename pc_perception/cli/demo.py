"""`pc-perception demo`."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from pc_perception.cli.options import model_settings
from pc_perception.evaluation.tables import class_shares, render
from pc_perception.files.atomic import atomic_output
from pc_perception.labelling.replacing import check_replaceable
from pc_perception.ros.clients.demo import RATE_HZ, repeated_scan, run_demo, simulated_drive
from pc_perception.runtime.model import load_model


def run(options: Namespace) -> None:
    """The node runs in a process of its own, and everything stays on loopback."""
    picture = options.output or Path("demo.png")
    check_replaceable(picture, force=options.force or not options.output)
    classes = load_model(options.model).classes
    print("The first start compiles kernels, which takes about a minute.", flush=True)
    count = options.seconds * RATE_HZ
    clouds = repeated_scan(options.input, count) if options.input else simulated_drive(count)
    demo = run_demo(clouds, model_settings(options))
    counts = np.bincount(demo.labelled["label"], minlength=len(classes.names)).tolist()
    print(f"\n{render(class_shares(dict(zip(classes.names, counts, strict=False))))}\n")
    about = options.input or "A simulated drive"
    print(f"{about}: {len(demo.labelled):,} points a cloud, sent at {RATE_HZ} Hz")
    print(
        f"{len(demo.delays_ms)} of {count} came back labelled, at {demo.rate_hz:.1f} Hz,"
        f" {np.median(demo.delays_ms):.0f} ms after they were sent (median)"
    )
    print(f"{len(demo.tracks)} objects are tracked")
    with atomic_output(picture) as staged:
        demo.picture(classes).save(staged, "PNG")
    print(f"picture: {picture}")
