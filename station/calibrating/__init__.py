"""Calibrations in a workspace: made from folders of photos, stored with their evidence, and reported."""
