"""Taking an object's grid of views on a rig, and going on after an interruption."""
