"""Process settings without which large clouds are lost or slow. Apply them before `rclpy.init`."""

import ctypes
import os
import platform
from collections.abc import Mapping
from pathlib import Path

from pc_perception.resources import CONFIG

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_USERS_OWN = (PROFILE_VARIABLE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
_USERS_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def dds_profile(environment: Mapping[str, str]) -> Path | None:
    """Our Fast DDS profile for this environment, or None if the user has a set-up of their own."""
    if any(map(environment.get, _USERS_OWN)) or any(map(os.path.exists, _USERS_FILES)):
        return None
    # ROS adds a confined UDP transport to a profile's own, so an open one there would undo it.
    return CONFIG / ("fastdds_localhost.xml" if _is_confined(environment) else "fastdds.xml")


def _is_confined(environment: Mapping[str, str]) -> bool:
    """By the variables that this distribution of ROS reads."""
    is_humble = environment.get("ROS_DISTRO") == "humble"
    by_range = not is_humble and environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"
    return by_range or environment.get("ROS_LOCALHOST_ONLY") == "1"


def tune_process() -> None:
    """Select the profile, and keep malloc from returning each cloud's pages to the system."""
    if profile := dds_profile(os.environ):
        os.environ[PROFILE_VARIABLE] = str(profile)
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        # With one heap for all threads, clouds reuse the pages that warming up has freed.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def confine_to_loopback() -> None:
    """Keep this process and its children on this host, in a domain away from the usual ones."""
    for name in (*_USERS_OWN, "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
