"""`pc-perception map`."""

from argparse import Namespace
from contextlib import ExitStack

from pc_perception.cli.options import input_options, input_settings, model_settings
from pc_perception.files.clouds import open_clouds
from pc_perception.labelling.replacing import check_apart, check_replaceable
from pc_perception.mapping.mapper import MapSettings, files_of, gather, write_map
from pc_perception.segmenter import Segmenter

_KEEP_OUT = ("road", "terrain")


def run(options: Namespace) -> None:
    """Everything that can be refused is refused before the drive is read."""
    files = files_of(options.output)
    for path in files:
        check_apart(options.input, path)
        check_replaceable(path, force=options.force)
    with ExitStack() as stack, Segmenter(**model_settings(options)) as segmenter:
        classes = segmenter.classes
        keep_out = classes.known(_KEEP_OUT) if options.keep_out is None else options.keep_out
        classes.ids(keep_out)
        clouds = open_clouds(options.input, input_options(options), stack)
        points, findings = gather(segmenter, input_settings(options), clouds, options.voxel)
    write_map(
        options.output, points, classes, MapSettings(options.voxel, options.robot_height, keep_out)
    )
    print(findings.levelling)
    count = findings.levelled_by.total()
    print(f"mapped {count} clouds into {len(points.xyz):,} points: {', '.join(map(str, files))}")
