import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import bags

from pc_perception.cloud.location import Frames
from pc_perception.cloud.mount import (
    quaternion_from_rotation,
    rotation_from_quaternion,
    rotation_from_rpy,
    rpy_from_rotation,
)
from pc_perception.cloud.transforms import TransformTree, tf_topics
from pc_perception.errors import CloudError

SECOND = 10**9
ANGLES = st.tuples(*[st.floats(-180, 180) | st.sampled_from([-90, 90, 180])] * 3)


def transform(rpy=(0, 0, 0), shift=(0, 0, 0)):
    return (*shift, *quaternion_from_rotation(rotation_from_rpy(*rpy)))


def tree_of(*links):
    tree = TransformTree()
    for parent, child, *given_pose in links:
        tree.add(parent, child, 0, transform(*given_pose), static=True)
    return tree


def test_angles_are_about_fixed_axes_as_in_a_urdf():
    np.testing.assert_allclose(rotation_from_rpy(0, 90, 0) @ [1, 0, 0], [0, 0, -1], atol=1e-12)
    np.testing.assert_allclose(rotation_from_rpy(90, 0, 90) @ [0, 0, 1], [1, 0, 0], atol=1e-12)


@given(ANGLES)
def test_angles_and_quaternions_come_back_as_the_same_rotation(angles):
    rotation = rotation_from_rpy(*angles)
    np.testing.assert_allclose(rotation_from_rpy(*rpy_from_rotation(rotation)), rotation, atol=1e-6)
    again = rotation_from_quaternion(*quaternion_from_rotation(rotation))
    np.testing.assert_allclose(again, rotation, atol=1e-12)


def test_a_tree_is_followed_up_and_down_with_its_translations():
    tree = tree_of(
        ("/root", "base", (0, 0, 90), (1, 0, 0)),
        ("root", "arm", (180, 0, 0), (0, 0, 2)),
        ("arm", "lidar", (0, 0, 0), (0, 3, 0)),
    )
    matrix = tree.lookup("lidar", "base", 614 * SECOND).matrix
    np.testing.assert_allclose(matrix @ [0, 0, 1, 1], [-3, 1, 1, 1], atol=1e-12)


def test_a_moving_pose_is_interpolated_along_the_shorter_arc():
    tree = TransformTree()
    tree.add("odom", "base_link", SECOND, transform((0, 0, 170)), static=False)
    tree.add("odom", "base_link", 2 * SECOND, transform((0, 0, -150), (4, 0, 0)), static=False)
    found = tree.lookup("base_link", "odom", 5 * SECOND // 4)
    np.testing.assert_allclose(found.matrix[:3, :3], rotation_from_rpy(0, 0, 180), atol=1e-9)
    assert (found.matrix[0, 3], found.lag_s) == (1, 0)
    assert tree.lookup("base_link", "odom", 5 * SECOND).lag_s == 3


def test_time_that_jumps_back_starts_a_link_afresh():
    tree = TransformTree()
    for second, x in ((100, 5), (101, 6), (3, 1)):
        tree.add("odom", "base_link", second * SECOND, transform(shift=(x, 0, 0)), static=False)
    assert tree.lookup("base_link", "odom", 100 * SECOND).matrix[0, 3] == 1


def test_a_message_is_read_as_rosbags_writes_it():
    message = bags.tf_message(bags.ROS2, [("base_link", "lidar", (0, 30, 0), (1, 2, 3))] * 2, 7)
    for little_endian in (True, False):
        data = bags.ROS2.serialize_cdr(message, bags.TF, little_endian=little_endian)
        tree = TransformTree()
        tree.add_message(data, static=False)
        found = tree.lookup("lidar", "base_link", 7)
        np.testing.assert_allclose(found.matrix[:3, :3], rotation_from_rpy(0, 30, 0), atol=1e-12)
        assert (found.matrix[:3, 3].tolist(), found.lag_s) == ([1, 2, 3], 0)
    with pytest.raises(CloudError, match="not a whole"):
        tree.add_message(data[:-5], static=False)


@pytest.mark.parametrize(
    ("links", "frame", "into", "is_fixed"),
    [
        ([("robot1/base_link", "lidar")], "lidar", "robot1/base_link", False),
        ([("base_footprint", "lidar")], "/lidar", "base_footprint", False),
        ([("lidar", "base_link")], "lidar", "base_link", False),
        ([("map", "odom"), ("odom", "base_link"), ("base_link", "lidar")], "lidar", "odom", True),
        ([("odom", "base_link", (0, 30, 0))], "odom", "odom", True),
        ([("map", "r2/odom"), ("map", "r1/odom"), ("r1/odom", "lidar")], "lidar", "r1/odom", True),
        ([("base_link", "camera")], "lidar", "", False),
        ([], "base_link", "", False),
    ],
)
def test_the_frame_to_level_into(links, frame, into, is_fixed):
    location = Frames().locate(tree_of(*links), frame, 0)
    assert (location.frame, location.is_fixed) == (into, is_fixed)


def test_a_stale_pose_gives_way_to_the_mount_whatever_that_ones_stamp():
    tree = TransformTree()
    tree.add("odom", "base_link", 10**18, transform((0, 20, 0)), static=False)
    tree.add("base_link", "lidar", 10**18, transform((180, 0, 0)), static=False)
    location = Frames().locate(tree, "lidar", 614 * SECOND)
    assert location.frame == "base_link"
    np.testing.assert_allclose(location.matrix[:3, :3], rotation_from_rpy(180, 0, 0), atol=1e-12)


def test_a_loop_and_a_transform_that_is_no_pose_are_named():
    assert "loop: a in b in a" in Frames().locate(tree_of(("a", "b"), ("b", "a")), "a", 0).problem
    tree = tree_of(("base_link", "lidar", (180, 0, 0)))
    for bad in ((0, 0, np.nan, 0, 0, 0, 1), (0, 0, 0, 0, 0, 0, 0)):
        tree.add("base_link", "lidar", 0, bad, static=True)
        location = Frames().locate(tree, "lidar", 0)
        assert "lidar is not a finite pose" in location.problem
        assert location.matrix[2, 2] == pytest.approx(-1)


def test_another_robots_tf_is_never_mixed_in():
    available = ["/tf", "/r1/tf", "/r1/tf_static", "/r2/tf_static"]
    assert tf_topics(available, "/r1/lidar/points") == ["/r1/tf", "/r1/tf_static", "/tf"]
    assert tf_topics(available[1:], "/points") == []
    assert tf_topics(available[1:3], "/points") == available[1:3]
