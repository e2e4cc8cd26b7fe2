"""Sends a drive or a scan through a node of its own, and keeps the last of each output."""

import itertools
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.errors import PerceptionError
from pc_perception.evaluation.picture import draw
from pc_perception.evaluation.plan_view import draw_plan
from pc_perception.files.bags.writer import message_records
from pc_perception.files.formats import read_scan
from pc_perception.pipeline.products import PRODUCTS
from pc_perception.ros.clients.client import private_node, stamped_message
from pc_perception.ros.clients.replay import Replay
from pc_perception.simulator import PLACES, SENSORS
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.drive import Walker, drive

# isort: split
from pc_perception.ros.messages import (
    message_type,  # after the client, which says if ROS is missing
)

RATE_HZ = 10
_PERIOD_NS = 10**9 // RATE_HZ
_SEED = 11
_HEIGHT_M = 1.6
_SPEED = 1.0
_WALKERS = (
    Walker((11, 2.5), (0, -1.3)),
    Walker((-4, 1.0), (1.4, 0)),
    Walker((-4, 1.7), (1.4, 0)),
    Walker((3, -1.8), (-1.0, 0)),
)
_PICTURE_PIXELS = 700
_LAST_OUTPUTS_S = 0.5


def simulated_drive(count: int) -> list[Any]:
    """Messages in `odom`, which need no TF."""
    site = PLACES["city"].build(Dice(_SEED), _HEIGHT_M, crowded=False)
    scans = itertools.islice(drive(site, SENSORS["ouster64"], _HEIGHT_M, _SPEED, _WALKERS), count)
    messages = []
    for index, (scan, pose) in enumerate(scans):
        records = message_records(scan[["x", "y", "z", "intensity"]])
        for axis, shift in zip("xyz", pose[:3, 3], strict=True):
            records[axis] += shift
        messages.append(stamped_message(records, index * _PERIOD_NS, "odom"))
    return messages


def repeated_scan(path: Path, count: int) -> list[Any]:
    """Messages of one file."""
    records = message_records(read_scan(path).records)
    return [stamped_message(records, index * _PERIOD_NS) for index in range(count)]


@dataclass(frozen=True)
class Demo:
    """`grid` is the last OccupancyGrid, if nav_msgs is installed."""

    labelled: Array
    tracks: Array
    grid: Any
    delays_ms: list[float]
    rate_hz: float

    def picture(self, classes: Classes) -> Image.Image:
        """The labelled cloud, beside the costmap with the tracks."""
        side = _PICTURE_PIXELS
        left = draw(xyz_of(self.labelled), self.labelled["label"], classes, (side * 3 // 2, side))
        if self.grid is None:
            return left
        info = self.grid.info
        cells = np.frombuffer(self.grid.data, np.int8).reshape(info.height, info.width)
        origin = np.array([info.origin.position.x, info.origin.position.y])
        both = Image.new("RGB", (left.width + side, side))
        both.paste(left)
        both.paste(
            draw_plan(cells, origin, info.resolution, self.tracks, classes, side), (left.width, 0)
        )
        return both


def run_demo(clouds: list[Any], settings: dict[str, Any]) -> Demo:
    """`settings` are the node's parameters."""
    heard: dict[str, Any] = {}

    def keep(name: str, message: Any) -> None:
        heard[name] = message

    with private_node(settings) as (client, input_topic, labelled_topic):
        for name in ("tracks", "costmap"):
            if kind := message_type(PRODUCTS[name].type_name):
                topic = f"{labelled_topic.rpartition('/')[0]}/{name}"
                client.node.create_subscription(kind, topic, partial(keep, name), 1)
        replay = Replay(client, input_topic, labelled_topic)
        delays = []
        arrivals = []
        for answer in replay.run((k / RATE_HZ, cloud) for k, cloud in enumerate(clouds)):
            delays.append(answer.delay_ms)
            arrivals.append(time.perf_counter())
        client.wait(_LAST_OUTPUTS_S)
        if len(delays) < 2 or "tracks" not in heard:
            message = replay.status()["message"]
            raise PerceptionError(f"the node answered {len(delays)} clouds: {message}")
    rate_hz = (len(delays) - 1) / float(np.ptp(arrivals))
    return Demo(
        decode(answer.message), decode(heard["tracks"]), heard.get("costmap"), delays, rate_hz
    )
