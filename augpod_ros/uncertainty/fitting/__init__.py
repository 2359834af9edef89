"""Fitting a calibration to labelled frames."""
