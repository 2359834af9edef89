"""Scoring detections against ground truth. Nothing here imports torch or ROS."""
