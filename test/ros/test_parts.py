import threading
from types import SimpleNamespace

import pytest

from pc_perception.ros import health
from pc_perception.ros.health import Health, Link
from pc_perception.ros.transport import dds_profile
from pc_perception.ros.worker import Worker


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def fed(clock, frames):
    watched = Health(time_budget_ms=100, stall_timeout_s=2)
    watched.report(Link(1))
    for frame in frames:
        clock.now += 0.1
        watched.received(frame * 10**8)
    return watched


def test_gaps_in_stamps_are_counted_apart_from_our_drops(clock):
    watched = fed(clock, [1, 2, 3, 4, 5, 6, 9, 10, 1, 2])
    watched.ended("dropped")
    report = watched.report(Link(1))
    values = report.values
    assert (values["lost"], values["dropped"], values["rate_hz"]) == ("2", "1", "10.0")
    assert "lost on the way" in report.message


def test_a_stall_and_a_slow_node(clock):
    watched = fed(clock, range(1, 5))
    assert watched.report(Link(1)).message == "ok"
    watched.ended("published", timing={"total": 130.0})
    clock.now += 3
    report = watched.report(Link(1))
    assert (report.level, report.message) == (
        1,
        "the input has stalled: no cloud for 3 s; over the time budget: 130 ms of 100 ms",
    )


def test_livox_users_whose_message_package_is_missing_are_told(clock):
    assert (
        "xfer_format"
        in fed(clock, []).report(Link(0, ("livox_ros_driver2/msg/CustomMsg",))).message
    )


def test_the_worker_takes_each_inputs_newest_in_turn():
    worker, done = Worker(), []
    started, release, finished = (threading.Event() for _ in range(3))
    worker.offer("busy", lambda: (started.set(), release.wait()))
    started.wait()
    replaced = [worker.offer(n[0], lambda n=n: done.append(n)) for n in ("a1", "b1", "a2", "a3")]
    worker.offer("end", finished.set)
    release.set()
    finished.wait()
    assert (replaced, done, worker.stop()) == ([False, False, True, True], ["a3", "b1"], [])


def test_a_users_own_dds_set_up_is_left_alone():
    assert dds_profile({}).name == "fastdds.xml"
    assert dds_profile({"ROS_LOCALHOST_ONLY": "1"}).name == "fastdds_localhost.xml"
    assert dds_profile({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}) is None


@pytest.mark.parametrize(
    ("distribution", "name"), [("humble", "fastdds"), ("jazzy", "fastdds_localhost")]
)
def test_the_profile_is_confined_only_by_a_variable_that_ros_reads(distribution, name):
    environment = {"ROS_DISTRO": distribution, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    assert dds_profile(environment).stem == name
