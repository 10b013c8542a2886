"""A workspace's frames in layouts that other programs read, a module a format."""
