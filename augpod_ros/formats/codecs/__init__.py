"""H.264 and H.265 in camera topics."""
