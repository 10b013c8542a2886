"""Frames with the poses and masks that are computed over them: what training reads."""

VERSION = 2
"""Raise it when masks or origins come out differently, so that stored layers and models are rebuilt."""
