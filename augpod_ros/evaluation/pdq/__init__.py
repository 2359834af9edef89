"""Probability-based Detection Quality."""
