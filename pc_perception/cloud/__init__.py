"""Points and the messages that carry them. Nothing here needs ROS."""
