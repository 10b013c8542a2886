"""Scan objects on a turntable, then find them and their pose in photos."""
