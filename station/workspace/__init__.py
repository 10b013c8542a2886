"""Objects, their passes and their frames on disk."""
