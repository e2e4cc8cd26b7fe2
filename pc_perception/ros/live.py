"""`evaluate --live`: replays clouds at their recorded rate through a node, and scores them."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from pc_perception.cloud.mount import rpy_from_rotation
from pc_perception.cloud.pointcloud2 import decode, stamp_ns
from pc_perception.errors import PerceptionError
from pc_perception.evaluation.evaluator import Evaluator
from pc_perception.files.bags.writer import FILE_FRAME, message_records
from pc_perception.files.clouds import Cloud, Clouds
from pc_perception.ros.client import Client, private_node, stamped_message
from pc_perception.ros.replay import Replay

_ATTACH_TIMEOUT_S = 15.0


def evaluate_live(
    clouds: Clouds, evaluator: Evaluator, settings: dict[str, Any], topics: tuple[str, str] | None
) -> dict[str, Any]:
    """Through a new node with those settings, or through a running one with those two topics.

    Returns the counts of sent and dropped frames, and the node's own diagnostics.
    """
    with ExitStack() as stack:
        if topics:
            client = Client()
            stack.callback(client.close)
            replay = Replay(client, *topics, timeout_s=_ATTACH_TIMEOUT_S)
        else:
            mount = next(iter(clouds)).mount
            own = {
                "mount_rpy_deg": rpy_from_rotation(mount.rotation),
                "body_box_m": mount.body_box_m,
            }
            settings = settings | {f"input.points.{name}": value for name, value in own.items()}
            replay = Replay(*stack.enter_context(private_node(settings)))
        # Scoring waits until the end, so that it cannot slow the node. Answers wait on disk.
        spool, delays = stack.enter_context(tempfile.TemporaryFile()), {}
        for answer in replay.run(_timed(clouds)):
            records, delays[answer.index] = decode(answer.message), answer.delay_ms
            np.save(spool, records["label"].astype(np.uint8))
            np.save(spool, np.ascontiguousarray(records["confidence"]))
        status = replay.status()
        if not delays:
            raise PerceptionError(
                f"the node answered none of {replay.sent} clouds: {status['message']}"
            )
        spool.seek(0)
        for index, cloud in enumerate(clouds):
            if index in delays:
                evaluator.add(cloud, np.load(spool), np.load(spool), delays[index])
    return {"sent": replay.sent, "dropped": replay.sent - len(delays), "diagnostics": status}


def _timed(clouds: Clouds) -> Iterator[tuple[float, Any]]:
    for cloud in clouds:
        yield cloud.time_ns / 1e9, _message(cloud)


def _message(cloud: Cloud) -> Any:
    records, height = cloud.scan.records, cloud.scan.height
    if cloud.message is None:
        return stamped_message(message_records(records), cloud.time_ns, FILE_FRAME, height)
    return stamped_message(records, stamp_ns(cloud.message), cloud.message.header.frame_id, height)
