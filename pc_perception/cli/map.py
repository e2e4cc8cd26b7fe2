"""`pc-perception map`."""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from pc_perception.cli.options import input_options, input_settings, model_settings
from pc_perception.errors import FileError
from pc_perception.files.atomic import atomic_output
from pc_perception.files.clouds import open_clouds
from pc_perception.files.poses import write_poses
from pc_perception.labelling.adapting import write_config
from pc_perception.labelling.replacing import check_apart, check_replaceable
from pc_perception.mapping.mapper import EDITABLE_SUFFIXES, MapSettings, files_of, gather, write_map
from pc_perception.mapping.odometry import with_poses_found
from pc_perception.segmenter import Segmenter

_KEEP_OUT = ("road", "terrain")


def run(options: Namespace) -> None:
    """Everything that can be refused is refused before the drive is read."""
    files = files_of(options.output)
    config = options.output.with_suffix(".train.yaml")
    poses_file = options.output.with_suffix(".poses.txt")
    if options.for_training and options.output.suffix.lower() not in EDITABLE_SUFFIXES:
        raise FileError(f"a map to correct ends in {', '.join(EDITABLE_SUFFIXES)}")
    for path in [*files, config, poses_file] if options.for_training else files:
        check_apart(options.input, path)
        check_replaceable(path, force=options.force)
    with ExitStack() as stack, Segmenter(**model_settings(options)) as segmenter:
        classes = segmenter.classes
        keep_out = classes.known(_KEEP_OUT) if options.keep_out is None else options.keep_out
        classes.ids(keep_out)
        clouds = open_clouds(options.input, input_options(options), stack)
        settings = input_settings(options)
        clouds, estimated = with_poses_found(clouds, segmenter, settings)
        points, findings = gather(segmenter, settings, clouds, options.voxel)
    write_map(
        options.output, points, classes, MapSettings(options.voxel, options.robot_height, keep_out)
    )
    print(findings.levelling)
    count = findings.levelled_by.total()
    print(f"mapped {count} clouds into {len(points.xyz):,} points: {', '.join(map(str, files))}")
    if not options.for_training:
        return
    poses = options.poses and options.poses.resolve()
    if estimated is not None:
        poses = Path(poses_file.name)
        with atomic_output(poses_file) as staged:
            write_poses(staged, estimated)
    with atomic_output(config) as staged:
        write_config(staged, segmenter, _source(options, poses), count)
    print("labels:", ", ".join(f"{k} {name}" for k, name in enumerate(classes.names)))
    print(f"correct the map's labels, then run: pc-perception train {config}")


def _source(options: Namespace, poses: Path | None) -> dict[str, object]:
    """The training source that reads the drive just as it was read for the map."""
    read_as = input_settings(options).model_dump(mode="json", exclude_defaults=True)
    named = {name: getattr(options, name) for name in ("fixed_frame", "odometry", "columns")}
    read_as |= {name: value for name, value in named.items() if value}
    read_as["base_frame"] = options.base_frame
    source = {
        "path": str(options.input.resolve()),
        "topic": options.topic,
        "map": options.output.name,
        "poses": poses and str(poses),
        "input": read_as,
    }
    return {key: value for key, value in source.items() if value}
