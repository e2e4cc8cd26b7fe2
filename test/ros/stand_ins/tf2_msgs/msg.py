"""For the rclpy wheels, which lack tf2_msgs: a TFMessage that holds one transform."""

from geometry_msgs.msg import TransformStamped as TFMessage

TFMessage.transforms = property(lambda self: [self])
