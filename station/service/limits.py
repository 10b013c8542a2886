"""What the service takes on, and how it says no."""

from dataclasses import dataclass

from station.threads import WORKERS


@dataclass(frozen=True, kw_only=True)
class Limits:
    photo_bytes: int = 50_000_000
    photo_pixels: int = 52_000_000
    """Of one photo, and of all that are decoded at once. Decoding takes up to 20 bytes for each."""
    photo_side_px: int = 32_000
    batch_photos: int = 100
    """On the page, which sends them one by one."""
    held_bytes: int = 160_000_000
    """Of all uploads together, from their first byte to the last of their answer."""
    workers: int = WORKERS
    waiting: int = 16
    wait_s: float = 30.0
    stall_s: float = 15.0
    least_bytes_per_s: float = 10_000.0


class Refusal(Exception):
    """Its text is for the visitor, so it names nothing on this machine."""

    def __init__(self, status: int, message: str, *, retry_s: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = {} if retry_s is None else {"Retry-After": str(retry_s)}


def busy() -> Refusal:
    return Refusal(503, "the service is busy; try again in a moment", retry_s=2)
