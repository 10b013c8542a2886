"""Whether an object fits inside the arm's path."""

import math

from station.capture.request import Request
from station.errors import StationError
from station.rig.schema import Config


def require_clearance(config: Config, size_mm: tuple[float, float] | None, request: Request) -> str | None:
    """Raises unless the object stays inside the sphere that the arm leaves free. Returns a warning if that is unknown.

    A sphere is on the safe side: it holds at every elevation, during homing, and for a camera of any shape.
    """
    safety = config.safety
    if safety.clear_radius_mm is None:
        if size_mm:
            raise StationError("--size needs the arm's path; set safety.clear_radius_mm in station.yaml")
        moving = config.is_driven(config.arm) and not config.simulator
        return "the object's size is not checked against the arm's path; set safety.clear_radius_mm" if moving else None
    if size_mm is None:
        raise StationError(
            "the object's size is needed to check the arm's path; add --size WIDTHxHEIGHT in millimetres"
        )
    width, height = size_mm
    reach = math.hypot(width / 2, max(abs(height - safety.pivot_height_mm), abs(safety.pivot_height_mm)))
    radius = min(safety.clear_radius_mm, request.distance_mm or math.inf)
    if reach + safety.margin_mm > radius:
        raise StationError(
            f"an object of {width:g} x {height:g} mm reaches {reach:.0f} mm from the arm's pivot, but the camera "
            f"passes at {radius:g} mm and safety.margin_mm is {safety.margin_mm:g}; move the camera further out"
        )
    return None
