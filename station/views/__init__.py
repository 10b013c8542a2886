"""Frames with the poses and masks that are computed over them: what training reads."""
