"""ROS 1 and ROS 2 bags, with no ROS installed."""

from pc_perception.files.bags.reader import TF_TOPICS, Bag, is_bag
from pc_perception.files.bags.topics import CLOUD_TYPE

__all__ = ["CLOUD_TYPE", "TF_TOPICS", "Bag", "is_bag"]
