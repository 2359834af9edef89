"""Timing the Detector beside ordinary detectors."""
