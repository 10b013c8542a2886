"""The museum service: visitors' photos in, catalogue entries and tags out. It only reads the workspace."""
