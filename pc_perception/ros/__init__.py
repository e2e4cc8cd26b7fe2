"""The node and its clients. Nothing else imports rclpy, and only calls that Humble has are used."""
