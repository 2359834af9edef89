"""The first Robotic Vision Challenge's files."""
