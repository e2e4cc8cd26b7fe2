"""Clouds as a turned sensor would send them."""

import numpy as np

from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.mount import angle_from_z_deg, rotation_from_rpy


def as_seen_by(records, rpy):
    """A level cloud's records, in the frame of a sensor that is mounted at those angles."""
    turned = records.copy()
    turned["x"], turned["y"], turned["z"] = (xyz_of(records) @ rotation_from_rpy(*rpy)).T
    return turned


def tilt_left_deg(frame, rpy):
    return angle_from_z_deg((frame.up.rotation @ rotation_from_rpy(*rpy).T)[2])


def agreement(first, second):
    return np.mean(first == second)
