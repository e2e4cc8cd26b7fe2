"""Every subcommand's arguments. This imports nothing heavy, so that `--help` answers at once."""

import argparse
import math
from pathlib import Path
from typing import Any

from pc_perception import __version__
from pc_perception.labelling import FILE_FORMATS

_SHORTEST_M = 0.01
INTERFACES = ("python", "pipeline", "file", "bag", "node", "start", "map", "train")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above zero")
    return int(text)


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text} is not a finite number")


def _length(text: str) -> float:
    if _number(text) < _SHORTEST_M:
        raise argparse.ArgumentTypeError(f"{text} is not a length of at least {_SHORTEST_M} m")
    return float(text)


def build_parser() -> argparse.ArgumentParser:
    """The whole command line."""
    parser = argparse.ArgumentParser(
        "pc-perception", description="Gives every LiDAR point a class."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (
        _demo,
        _segment,
        _map,
        _evaluate,
        _make_bag,
        _pick,
        _train,
        _export,
        _engine,
        _benchmark,
    ):
        add(commands)
    return parser


def _command(commands: Any, name: str, about: str) -> Any:
    return commands.add_parser(name, help=about, description=about)


def _model_options(parser: Any, *, backend: bool = True) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model", type=Path, help="a model file, `street` (the default) or `simulated`"
    )
    group.add_argument(
        "--precision", choices=("fp32", "fp16"), default="fp32", help="of TensorRT's stages"
    )
    if backend:
        group.add_argument("--backend", choices=("auto", "cpu", "tensorrt"), default="auto")
        group.add_argument("--threads", type=_count, help="CPU threads; the cores at hand, up to 4")


def _input_options(parser: Any, about: str) -> None:
    parser.add_argument("input", type=Path, metavar="IN", help=about)
    parser.set_defaults(odometry=None, poses=None)
    group = parser.add_argument_group("input")
    group.add_argument("--topic", help="needed if a bag has several cloud topics")
    group.add_argument(
        "--base-frame", default="base_link", help="a bag's TF levels clouds into this frame"
    )
    group.add_argument(
        "--fixed-frame", default="", help="a frame that stands still with z up, if not odom or map"
    )
    group.add_argument(
        "--mount-rpy", dest="mount_rpy_deg", type=_number, nargs=3,
        metavar=("ROLL", "PITCH", "YAW"),
        help="the sensor's angles on the robot in degrees, instead of TF",
    )  # fmt: skip
    group.add_argument(
        "--body-box", dest="body_box_m", type=_number, nargs=6,
        metavar=("X0", "Y0", "Z0", "X1", "Y1", "Z1"),
        help="leave out points on the robot: a box in the cloud's frame, metres",
    )  # fmt: skip
    for bound, where in (("min", "nearer than this"), ("max", "this far or farther")):
        group.add_argument(
            f"--{bound}-range", dest=f"{bound}_range_m", type=_number, metavar="METRES",
            help=f"leave out points {where} from the cloud's origin",
        )  # fmt: skip
    group.add_argument("--intensity-field", metavar="NAME", help="a field's name, auto or none")
    group.add_argument(
        "--no-fuse",
        dest="fuse",
        action="store_false",
        help="label each cloud by itself, poses or not",
    )
    group.add_argument(
        "--columns",
        nargs="+",
        default=(),
        metavar="NAME",
        help="the numbers of a point in a .bin, .npy or text file",
    )
    group.add_argument("--units", help="m, cm, mm, ft or us-ft; by default the file's own, or m")


def _pose_options(parser: Any, odometry: str | None) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--poses", type=Path, metavar="FILE", help="a KITTI or TUM trajectory")
    group.add_argument(
        "--odometry", metavar="TOPIC", default=odometry, help="a bag's poses, in place of its TF's"
    )


def _output_options(parser: Any, about: str, **options: Any) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help=about, **options)
    parser.add_argument("--force", action="store_true", help="replace an existing output")


def _truth_options(parser: Any) -> None:
    parser.add_argument("--class-map", help="a YAML file, or semantickitti, nuscenes or pandaset")
    parser.add_argument("--label-field", help="the field with the true labels, if not a usual one")


def _demo(commands: Any) -> None:
    parser = _command(
        commands, "demo", "start the node, send it scans over DDS, and save a picture"
    )
    parser.add_argument(
        "input", type=Path, nargs="?", metavar="SCAN", help="a simulated drive by default"
    )
    parser.add_argument("--seconds", type=_count, default=3)
    _output_options(parser, "the picture; demo.png, which is replaced, by default")
    _model_options(parser)


def _segment(commands: Any) -> None:
    parser = _command(commands, "segment", "label a scan, a bag, or a folder of them")
    _input_options(parser, "a ROS 2 or ROS 1 bag, a PCD, PLY, LAS, LAZ or .bin scan, or a folder")
    _output_options(
        parser, f"ends in .{' .'.join(FILE_FORMATS)}, or in nothing for a ROS 2 bag", required=True
    )
    parser.add_argument("--format", choices=FILE_FORMATS, help="make OUT a folder of such files")
    parser.add_argument(
        "--filter", metavar="NAME", help="write only what the filter `static` or `obstacles` leaves"
    )
    parser.add_argument(
        "--ground-height", type=_number, metavar="METRES",
        help="with --filter: ground that stands higher above the rest stays in",
    )  # fmt: skip
    parser.add_argument(
        "--add", nargs="+", default=(), choices=("objects", "tracks", "markers", "costmap"),
        help="also write these topics of the node into the bag",
    )  # fmt: skip
    parser.add_argument("--workers", type=_count, help="processes for a folder of many inputs")
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="spread a folder's inputs over a Ray cluster"
    )
    _model_options(parser)


def _map(commands: Any) -> None:
    parser = _command(
        commands, "map", "make one labelled map of a drive, without its moving things"
    )
    _input_options(parser, "a bag, or a folder of consecutive scans")
    _pose_options(parser, "auto")
    _output_options(parser, "a .pcd .ply .las .laz or .png, or a .yaml for Nav2", required=True)
    parser.add_argument(
        "--voxel",
        type=_length,
        default=0.1,
        metavar="METRES",
        help="the spacing of points or cells",
    )
    parser.add_argument(
        "--robot-height", type=_length, default=2.0, metavar="METRES",
        help="for Nav2: what hangs higher is no obstacle",
    )  # fmt: skip
    parser.add_argument(
        "--keep-out",
        nargs="*",
        metavar="CLASS",
        help="for Nav2's mask; road and terrain by default",
    )
    parser.add_argument(
        "--for-training",
        action="store_true",
        help="also write a config that fine-tunes on the drive, once the map is corrected",
    )
    _model_options(parser)


def _evaluate(commands: Any) -> None:
    parser = _command(commands, "evaluate", "score and time the model on a bag or a data set")
    _input_options(
        parser, "a bag, a scan or a folder. With --class-map or --label-field, a labelled one"
    )
    _truth_options(parser)
    _pose_options(parser, None)
    _output_options(
        parser, "a folder for report.json and report.html; by default a new evaluation-N"
    )
    parser.add_argument(
        "--min-miou", type=_number, metavar="PERCENT", help="exit with 1 below this"
    )
    parser.add_argument(
        "--max-latency-ms", type=_number, metavar="MS", help="exit with 1 if p99 is above"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--live", nargs="*", metavar="TOPIC",
        help="replay over DDS through a new node, or a running one's input and labelled topics",
    )  # fmt: skip
    mode.add_argument(
        "--robustness",
        action="store_true",
        help="also score changed scans, and things put into them",
    )
    _model_options(parser)


def _make_bag(commands: Any) -> None:
    parser = _command(
        commands, "make-bag", "turn a labelled data set into a bag with a `label` field"
    )
    parser.add_argument("input", type=Path, metavar="IN")
    parser.add_argument("--label-field", help="the field with the labels, if not a usual one")
    _output_options(parser, "the ROS 2 bag", required=True)


def _pick(commands: Any) -> None:
    parser = _command(
        commands, "pick", "write varied frames, model-labelled, to correct and fine-tune on"
    )
    _input_options(parser, "a bag or a folder of scans")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new folder")
    parser.add_argument("-n", "--count", type=_count, default=10)
    parser.add_argument(
        "--layout",
        choices=("ply", "semantickitti"),
        default="ply",
        help="for CloudCompare, or with poses for point_labeler",
    )
    _pose_options(parser, None)
    _model_options(parser)


def _train(commands: Any) -> None:
    parser = _command(commands, "train", "train or fine-tune a model; run it again to resume")
    parser.add_argument("config", type=Path, metavar="CONFIG")
    parser.add_argument(
        "-o", "--output", type=Path, help="the run's folder; runs/<config> by default"
    )
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--threads", type=_count, help="CPU cores to use; all by default")


def _export(commands: Any) -> None:
    parser = _command(commands, "export", "turn a checkpoint into a model file")
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT")
    _output_options(parser, "the .onnx file", required=True)
    parser = _command(commands, "import-diffconv", "convert the weights of diffConv's authors")
    parser.add_argument("checkpoint", type=Path, metavar="CHECKPOINT", help="their model_seg.pth")
    _output_options(parser, "the .onnx file, or a .pt file to fine-tune from", required=True)


def _engine(commands: Any) -> None:
    build = _command(
        commands, "build-engine", "build and check a model's TensorRT engines ahead of time"
    )
    _model_options(build, backend=False)
    build.add_argument("--force", action="store_true", help="build again even if they are cached")
    doctor = _command(commands, "doctor", "report versions and working back ends, for a bug report")
    _model_options(doctor, backend=False)


def _benchmark(commands: Any) -> None:
    parser = _command(commands, "benchmark", "time each interface, stage by stage")
    parser.add_argument(
        "input", type=Path, nargs="?", metavar="SCANS", help="your own, beside simulated ones"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=INTERFACES,
        help="time these fully, with each sensor and number of threads",
    )
    parser.add_argument(
        "--runs", type=_count, help="clouds for each measurement: 20, or 100 with --only"
    )
    parser.add_argument("--map-points", type=_count, default=5_000_000)
    parser.add_argument(
        "--peer", type=Path, metavar="FILE.onnx", help="time another network in turn with ours"
    )
    parser.add_argument(
        "--soak", type=_count, metavar="SECONDS", help="instead, overload the node for so long"
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write the figures to a new file"
    )
    _model_options(parser)
