"""What turns frames into merged, uncalibrated objects."""
