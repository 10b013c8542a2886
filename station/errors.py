"""The one base of every error that a user can put right, and the words that many of them share."""


class StationError(Exception):
    """Its text is one line that names the file or device, the cause and the remedy."""


def unreadable(name: object, error: OSError) -> StationError:
    return StationError(f"{name}: {error.strerror}; check the path and its permissions")


def install_advice(extra: str) -> str:
    return f'run pip install ".[{extra}]" in the project\'s checkout'
