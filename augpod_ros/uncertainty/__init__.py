"""From dropout samples to calibrated detections."""
