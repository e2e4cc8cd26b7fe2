"""`pc-perception pick`."""

from argparse import Namespace
from contextlib import ExitStack

from pc_perception.cli.options import input_options, input_settings, model_settings
from pc_perception.errors import FileError
from pc_perception.files.atomic import atomic_output
from pc_perception.files.clouds import open_clouds
from pc_perception.labelling.picking import pick_frames
from pc_perception.mapping.odometry import with_poses_found
from pc_perception.segmenter import Segmenter


def run(options: Namespace) -> None:
    """There is no --force: an existing folder may hold hours of corrections."""
    if options.output.exists():
        raise FileError(f"{options.output} exists: choose a new folder")
    with ExitStack() as stack, Segmenter(**model_settings(options)) as segmenter:
        clouds = open_clouds(options.input, input_options(options), stack)
        settings = input_settings(options)
        if options.layout == "semantickitti":
            clouds = with_poses_found(clouds, segmenter, settings)[0]
        with atomic_output(options.output) as staged:
            names = pick_frames(segmenter, settings, clouds, options.count, staged, options.layout)
    print(f"wrote {len(names)} model-labelled frames to {options.output}")
    if options.layout == "ply":
        print("labels:", ", ".join(f"{k} {name}" for k, name in enumerate(segmenter.class_names)))
    print(f"correct their labels, then run: pc-perception train {options.output / 'train.yaml'}")
