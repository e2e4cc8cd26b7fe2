"""ROS 1 and ROS 2 bags, with no ROS installed."""

from pc_perception.files.bags.reader import Bag, is_bag

__all__ = ["Bag", "is_bag"]
