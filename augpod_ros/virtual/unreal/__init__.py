"""Labelled frames from an Unreal Engine level, through the UnrealCV plugin."""
