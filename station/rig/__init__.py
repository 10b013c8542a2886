"""A rig: its settings in station.yaml, and its devices put together."""
