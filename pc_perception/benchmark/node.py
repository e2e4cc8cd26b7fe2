"""Publish to receive through the node, at 10 Hz and under overload."""

import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pc_perception.benchmark.measuring import Figures, Trial, memory_mb
from pc_perception.cloud.transforms import TF_TYPE
from pc_perception.errors import PerceptionError
from pc_perception.ros.clients.client import Client, private_node, stamped_message
from pc_perception.ros.clients.replay import Replay
from pc_perception.ros.health import OUTCOMES
from pc_perception.ros.messages import message_type
from pc_perception.ros.qos import tf_qos
from pc_perception.runtime.executor import STAGES

_IDLE_S = 10
_TF_HZ = 100
_JOINTS = 12


def _cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _segmentation_ms(status: dict[str, Any]) -> float:
    return float(status["total_ms"]) - float(status["publish_ms"])


def publish_to_receive(trial: Trial) -> Figures:
    """At 10 Hz, both reliable, with our DDS profile on each sender. Memory is the node's."""
    scans = trial.scans()
    frames = range(trial.runs)
    timed = ((k / 10, stamped_message(scans[k % len(scans)], k * 10**8)) for k in frames)
    with private_node(trial.settings, quiet=True) as link:
        replay, node = Replay(*link), link[0].process.pid
        delays = [answer.delay_ms for answer in replay.run(timed)]
        status, busy = replay.status(), _cpu_seconds(node)
        if not delays:
            raise PerceptionError(f"the node answered no cloud: {status['message']}")
        link[0].wait(idle_s := min(_IDLE_S, trial.runs / 10))
        notes: dict[str, Any] = {
            "message_mb": np.mean([scan.nbytes for scan in scans]) / 1e6,
            "answered": f"{len(delays)}/{trial.runs}",
            "first_ms": delays[0],
            "added_ms": np.median(delays) - _segmentation_ms(status),
            "idle_percent": 100 * (_cpu_seconds(node) - busy) / idle_s,
        }
        if tf_type := message_type(TF_TYPE):
            notes["tf_percent"] = _busy_tf_percent(link[0], tf_type, idle_s) - notes["idle_percent"]
        keys = {
            stage: f"{stage.replace(' ', '_')}_ms"
            for stage in ("encode", *STAGES.values(), "publish")
        }
        stages = {stage: float(status[key]) for stage, key in keys.items() if key in status}
        return Figures(delays, memory_mb(process=node), notes, stages)


def _busy_tf_percent(client: Client, tf_type: Any, seconds: float) -> float:
    """The node's share of a core while a robot's joints are published on /tf."""
    publisher = client.node.create_publisher(tf_type, "/tf", tf_qos("/tf"))
    stamped = message_type("geometry_msgs/msg/TransformStamped")
    message = tf_type(transforms=[stamped(child_frame_id=f"joint{k}") for k in range(_JOINTS)])
    client.wait(1)
    start = time.monotonic()
    busy = _cpu_seconds(client.process.pid)
    for tick in range(int(seconds * _TF_HZ)):
        for joint in message.transforms:
            joint.header.frame_id = "base_link"
            joint.header.stamp.sec, joint.header.stamp.nanosec = divmod(
                tick * 10**9 // _TF_HZ, 10**9
            )
        publisher.publish(message)
        time.sleep(max(start + tick / _TF_HZ - time.monotonic(), 0))
    return 100 * (_cpu_seconds(client.process.pid) - busy) / (time.monotonic() - start)


def soak(trial: Trial, seconds: float) -> Figures:
    """Twice the rate that the node can serve, with varying sizes and 5% malformed messages."""
    scans, rng = trial.scans(), np.random.default_rng(0)
    malformed = 0

    def traffic(period_s: float, duration_s: float, first: int) -> Iterator[tuple[float, Any]]:
        nonlocal malformed
        for k in itertools.takewhile(lambda k: k * period_s < duration_s, itertools.count()):
            scan = scans[k % len(scans)]
            message = stamped_message(
                scan[: int(len(scan) * rng.uniform(0.3, 1))], (first + k) * 10**7
            )
            if k % 20 == 10:
                message.width, malformed = message.width + 1, malformed + 1
            yield k * period_s, message

    with private_node(trial.settings, quiet=True) as link:
        replay, node = Replay(*link), link[0].process.pid
        unloaded = [answer.delay_ms for answer in replay.run(traffic(0.15, min(seconds, 4.5), 0))]
        period_s = float(replay.status()["total_ms"]) / 2e3
        delays, memory, sampled = [], [], 0.0
        for answer in replay.run(traffic(period_s, seconds, replay.sent)):
            delays.append(answer.delay_ms)
            if time.monotonic() - sampled > seconds / 200:
                memory.append(memory_mb("VmRSS", node))
                sampled = time.monotonic()
        status = replay.status()
        notes = {
            "sent": replay.sent,
            "sent_malformed": malformed,
            "answered": len(unloaded) + len(delays),
            **{name: int(status[name]) for name in ("received", "lost", *OUTCOMES)},
            "rate_hz": 1 / period_s,
            "segmentation_ms": _segmentation_ms(status),
            "unloaded_delay_ms": np.median(unloaded),
            "mb_by_quarter": [round(max(part)) for part in np.array_split(memory, 4) if len(part)],
        }
        return Figures(delays, memory_mb(process=node), notes)
