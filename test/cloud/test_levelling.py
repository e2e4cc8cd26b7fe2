from types import SimpleNamespace as Message

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pc_perception.cloud.mount import rotation_from_rpy, rpy_from_rotation
from pc_perception.cloud.plausibility import doubt
from pc_perception.cloud.transforms import TransformTree

HALF = 0.5**0.5


def link(parent, child, *quaternion):
    turn = Message(rotation=Message(**dict(zip("xyzw", quaternion, strict=True))))
    return Message(header=Message(frame_id=parent), child_frame_id=child, transform=turn)


def test_angles_are_about_fixed_axes_as_in_a_urdf():
    np.testing.assert_allclose(rotation_from_rpy(0, 90, 0) @ [1, 0, 0], [0, 0, -1], atol=1e-12)
    np.testing.assert_allclose(rotation_from_rpy(90, 0, 90) @ [0, 0, 1], [1, 0, 0], atol=1e-12)


@given(st.tuples(*[st.floats(-180, 180) | st.sampled_from([-90, 90, 180])] * 3))
def test_angles_come_back_as_the_same_rotation(angles):
    rotation = rotation_from_rpy(*angles)
    np.testing.assert_allclose(rotation_from_rpy(*rpy_from_rotation(rotation)), rotation, atol=1e-6)


def test_a_tree_is_followed_up_and_down():
    tree = TransformTree()
    tree.add(
        [link("/root", "base", 0, 0, HALF, HALF), link("root", "arm", 1, 0, 0, 0)], static=True
    )
    tree.add([link("arm", "lidar", 0, HALF, 0, HALF), link("arm", "bad", 0, 0, 0, 0)], static=False)
    expected = (
        rotation_from_rpy(0, 0, -90) @ rotation_from_rpy(180, 0, 0) @ rotation_from_rpy(0, 90, 0)
    )
    np.testing.assert_allclose(tree.rotation("lidar", "base"), expected, atol=1e-12)
    assert tree.rotation("lidar", "base", static_only=True) is None
    assert tree.rotation("bad", "base") is None


def test_a_loop_in_the_tree_ends():
    tree = TransformTree()
    tree.add([link("a", "b", 0, 0, 0, 1), link("b", "a", 0, 0, 0, 1)], static=True)
    assert tree.rotation("a", "elsewhere") is None


@pytest.mark.parametrize(
    ("factor", "words"), [((1, 1, 1), None), ((1, -1, -1), "upside down"), (1000, "millimetres")]
)
def test_doubts(xyz, factor, words):
    found = doubt(xyz * factor, np.eye(3))
    assert found is None if words is None else words in found


def test_a_levelled_cloud_and_a_map_raise_no_doubt(xyz):
    assert doubt(xyz * (1, -1, -1), rotation_from_rpy(180, 0, 0)) is None
    assert doubt(xyz + np.array([6e5, 5e6, 100]), np.eye(3)) is None
