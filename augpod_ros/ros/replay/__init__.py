"""Playing stored frames through a live node."""
