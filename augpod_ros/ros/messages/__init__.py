"""Between our values and rclpy's messages."""
