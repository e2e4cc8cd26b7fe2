"""`evaluate --live`: replays clouds at their recorded rate through a node, and scores them."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from pc_perception.cloud.mount import quaternion_from_rotation, rpy_from_rotation
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.cloud.scan import Cloud
from pc_perception.cloud.transforms import TF_TYPE
from pc_perception.errors import PerceptionError
from pc_perception.evaluation.evaluator import Evaluator
from pc_perception.files.bags.writer import FILE_FRAME, message_records
from pc_perception.files.clouds import Clouds
from pc_perception.pipeline import InputSettings
from pc_perception.pipeline.sweep import Sweep
from pc_perception.ros.clients.client import Client, private_node
from pc_perception.ros.clients.replay import Replay
from pc_perception.ros.messages import cloud_message, message_type
from pc_perception.ros.qos import tf_qos

_ATTACH_TIMEOUT_S = 15.0


def evaluate_live(
    clouds: Clouds,
    evaluator: Evaluator,
    model_settings: dict[str, Any],
    settings: InputSettings,
    topics: tuple[str, str] | None,
) -> dict[str, Any]:
    """Through a new node with those settings, or through a running one with those two topics.

    Returns the summary's entries that the evaluator does not make.
    """
    with ExitStack() as stack:
        poses = None
        if topics:
            client = Client()
            stack.callback(client.close)
            replay = Replay(client, *topics, timeout_s=_ATTACH_TIMEOUT_S)
        else:
            parameters = model_settings | _parameters(next(iter(clouds)), settings)
            client, *own_topics = stack.enter_context(private_node(parameters))
            poses = _Poses(client) if message_type(TF_TYPE) else None
            replay = Replay(client, *own_topics)
        # Scoring waits until the end, so that it cannot slow the node. Answers wait on disk.
        spool = stack.enter_context(tempfile.TemporaryFile())
        delays = {}
        for answer in replay.run(_timed(clouds, poses)):
            records = decode(answer.message)
            delays[answer.index] = answer.delay_ms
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
                sweep = Sweep.of_cloud(cloud, settings)
                with np.errstate(invalid="ignore", over="ignore"):
                    xyz = sweep.xyz @ sweep.to_level_m(sweep.stated_up).T
                evaluator.add(cloud, xyz, np.load(spool), np.load(spool), delays[index])
    return {
        "backend": status["backend"],
        "levelled_by": {status["levelled_by"]: len(delays)},
        "doubts": [status["message"]] if status["level"] else [],
        "live": {"sent": replay.sent, "dropped": replay.sent - len(delays), "diagnostics": status},
    }


def _parameters(first: Cloud, settings: InputSettings) -> dict[str, Any]:
    """The node's, so that it locates the clouds as the bag does."""
    location = first.location
    own = settings.model_dump()
    frames = {}
    if location.frame:
        frames["fixed_frame" if location.is_fixed else "base_frame"] = location.frame
    if location.matrix is not None and not (message_type(TF_TYPE) or settings.mount_rpy_deg):
        own["mount_rpy_deg"] = rpy_from_rotation(location.matrix[:3, :3])
    return frames | {f"input.points.{name}": value for name, value in own.items()}


class _Poses:
    """Publishes each cloud's place on /tf."""

    def __init__(self, client: Client) -> None:
        self._type = message_type(TF_TYPE)
        self._stamped_type = message_type("geometry_msgs/msg/TransformStamped")
        self._publisher = client.node.create_publisher(self._type, "/tf", tf_qos("/tf"))

    def publish(self, cloud: Cloud) -> None:
        matrix = cloud.location.matrix
        if matrix is None or cloud.location.frame == cloud.frame_id.lstrip("/"):
            return
        stamped = self._stamped_type(child_frame_id=cloud.frame_id)
        stamped.header.frame_id = cloud.location.frame
        stamped.header.stamp.sec, stamped.header.stamp.nanosec = divmod(cloud.stamp_ns, 10**9)
        shift = stamped.transform.translation
        shift.x, shift.y, shift.z = matrix[:3, 3].tolist()
        turn = stamped.transform.rotation
        turn.x, turn.y, turn.z, turn.w = quaternion_from_rotation(matrix[:3, :3]).tolist()
        self._publisher.publish(self._type(transforms=[stamped]))


def _timed(clouds: Clouds, poses: _Poses | None) -> Iterator[tuple[float, Any]]:
    for cloud in clouds:
        if poses:
            poses.publish(cloud)
        if cloud.from_file:
            scan = replace(cloud.scan, records=message_records(cloud.scan.records))
            yield cloud.time_ns / 1e9, cloud_message(replace(cloud, scan=scan, frame_id=FILE_FRAME))
        else:
            yield cloud.time_ns / 1e9, cloud_message(cloud)
