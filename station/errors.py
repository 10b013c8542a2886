"""The one base of every error that a user can put right."""


class StationError(Exception):
    """Its text is one line that names the file or device, the cause and the remedy."""
