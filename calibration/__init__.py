"""Pose and camera geometry."""
