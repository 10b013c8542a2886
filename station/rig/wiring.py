"""Whether the parts of station.yaml fit the controllers that they name."""

import re
from typing import TYPE_CHECKING

from station.workspace.settings_text import Conflict

if TYPE_CHECKING:
    from station.rig.schema import AxisConfig, Config

SIMULATED = "sim"
"""The port, or the camera, of a simulated rig."""

GRBL_FAMILY = ("grbl", "grblhal", "fluidnc")
WIRED = (*GRBL_FAMILY, "marlin", "zaber", "serial")
BUILT_IN = (*WIRED, "manual")

_AXIS_NAMES = dict.fromkeys((*GRBL_FAMILY, "marlin"), ("[XYZ]", "X, Y or Z")) | {
    "zaber": (r"[1-9]\d?(\.[1-9])?", "a device's address, such as 1, or 1.2 for its second axis")
}


def check_wiring(config: "Config") -> None:
    used = {"table": config.table.controller, "arm": config.arm.controller, "lamps": config.lamps.controller}
    for part, controller in used.items():
        if controller is not None and controller not in config.controllers:
            raise Conflict(f"{part}.controller", f"names no controller; choose from {', '.join(config.controllers)}")
    ports: dict[str, str] = {}
    for name, board in config.controllers.items():
        if name not in used.values():
            raise Conflict(f"controllers.{name}", "drives nothing; remove it")
        if board.port not in ("", SIMULATED) and ports.setdefault(board.port, name) != name:
            raise Conflict(f"controllers.{name}.port", f"is that of {ports[board.port]} too; list a board once")
    if config.arm.waypoints and config.driver_of(config.arm) != "serial":
        raise Conflict("arm.waypoints", "need a controller with the driver serial; remove them")
    _check_axis(config, "table", config.table)
    _check_axis(config, "arm", config.arm)
    if config.arm.axis and (config.table.controller, config.table.axis) == (config.arm.controller, config.arm.axis):
        raise Conflict("arm.axis", "is the table's axis too; give the arm its own")
    _check_lamps(config)


def _check_axis(config: "Config", part: str, axis: "AxisConfig") -> None:
    if axis.controller is None or (board := config.controllers[axis.controller]).driver not in WIRED:
        return
    pattern, choices = _AXIS_NAMES.get(board.driver, (".+", "the name that the controller knows it by"))
    if not re.fullmatch(pattern, axis.axis or ""):
        raise Conflict(f"{part}.axis", f"should be {choices}")
    if board.driver in GRBL_FAMILY and config.homes(axis) != board.homing:
        raise Conflict(f"{part}.homing", "cannot differ from its controller's on a GRBL board; remove it")
    if board.driver == "zaber" and not config.homes(axis):
        raise Conflict(f"controllers.{axis.controller}.homing", "must be true, as a Zaber axis moves only once homed")
    if axis.steps_per_deg and board.driver not in ("zaber", "serial"):
        raise Conflict(f"{part}.steps_per_deg", "is a setting of the board itself; set it there and remove it here")
    if lines := board.lines:
        move = "move_waypoint" if part == "arm" and config.arm.waypoints else "move"
        needed = [move, "done", "stop", *(["home"] if config.homes(axis) else [])]
        needed += ["position", "position_reply"] if lines.position or lines.position_reply else []
        for key in needed:
            if getattr(lines, key) is None:
                raise Conflict(f"controllers.{axis.controller}.lines.{key}", f"is missing, and the {part} needs it")
        if not (lines.position or lines.banner):
            raise Conflict(f"controllers.{axis.controller}.lines.banner", "or position is needed to notice a restart")
        counts_steps = lines.position_in_steps or "{steps" in (lines.move or "")
        if move == "move" and counts_steps and not axis.steps_per_deg:
            raise Conflict(f"{part}.steps_per_deg", "is missing, and the controller's lines count in steps; add it")


def _check_lamps(config: "Config") -> None:
    lamps, driver = config.lamps, config.driver_of(config.lamps)
    if driver is None and len(lamps.lights) > 1:
        raise Conflict("lamps.lights", "has several lights but no controller to switch them; add one, or keep one")
    by_pins, by_lines = driver in GRBL_FAMILY, driver in WIRED and driver not in GRBL_FAMILY
    if by_lines and not lamps.all_off:
        raise Conflict("lamps.all_off", "is missing; list the lines that switch every lamp off")
    for name, light in lamps.lights.items():
        if by_pins and light.send:
            raise Conflict(f"lamps.lights.{name}", "has send, but a GRBL board's lamps are set by pwm and relay")
        if by_lines and (light.pwm or light.relay):
            raise Conflict(f"lamps.lights.{name}", f"has pwm or relay; for {driver}, list its lines under send")
        first = next(other for other, wired in lamps.lights.items() if wired == light)
        if driver in WIRED and first != name:
            raise Conflict(f"lamps.lights.{name}", f"is the same as {first}; change or remove it")
