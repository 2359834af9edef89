"""Compressed video and depth, as cameras send them message by message."""
