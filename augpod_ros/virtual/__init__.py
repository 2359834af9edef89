"""Labelled virtual scenes."""
