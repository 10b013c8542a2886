"""The joint adjustment of lens, table, arm and board, for an arm with free poses or on a circle.

Every stop may deviate from its commanded angle. That keeps a rough drive from bending the geometry, and measures it.
"""

from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, fields

import numpy as np

from station.calibration.camera import Intrinsics, project
from station.calibration.pose import Floats
from station.calibration.rig import UP, ArmStop, CircleArm, Drive, FreeArm, RigGeometry
from station.calibration.rig_start import Layout, Start, circle_through, facing_camera
from station.calibration.rigid import from_six, moved, position, rigid, to_six, turn
from station.calibration.solver import Adjustment, Unknown, Values
from station.calibration.views import Points

_LOOSE_DEG = 5.0
_ARM_FIELDS = [field.name for field in fields(CircleArm)]


@dataclass(frozen=True, eq=False)
class Lens:
    """What is known of the lens beforehand: its terms are `mean + basis @ z`, for standard normal z."""

    mean: Floats
    basis: Floats
    start: Floats

    def terms(self, z: Floats) -> Floats:
        return self.mean + self.basis @ z


class RigModel(ABC):
    def __init__(
        self, points: Points, layout: Layout, lens: Lens, start: Start, own: dict[str, Unknown], fixed: list[int]
    ) -> None:
        """`fixed`: those of the first piece's six numbers that define the base frame, as no picture can."""
        self.points, self.layout, self.lens, self._start, self._own = points, layout, lens, start, own
        places = np.full((len(start.table_from_piece), 6), 1e3)
        places[0, fixed] = 0
        # Free poses would take up a backlash that shows only between the arm's stops.
        groups = layout.stop_of if "cameras" in own else np.zeros_like(layout.stop_of)
        self.has_table_backlash = _shows_backlash(layout.phi_y, layout.table_directions, groups)
        unknowns = {
            # A marker's outline shifts with exposure and blur, as a crossing does not, and would drag the lens along.
            "lens": Unknown(lens.start, float(lens.basis.any()), 0.0, trusted=points.board.kind == "aruco"),
            "table": Unknown(np.array([start.scale, 0.0]), np.array([10, 30.0 * self.has_table_backlash])),
            "table_errors": Unknown(start.table_errors, _LOOSE_DEG, 0.0, points.view_of, learned=True),
            "pieces": Unknown(np.zeros_like(places), places, owner=points.piece_of),
        }
        self.fit = Adjustment(self.predict, points.pixels, points.view_of, unknowns | own)

    @abstractmethod
    def cameras(self, values: Values) -> Floats:
        """camera_from_base at each of the arm's stops."""

    @abstractmethod
    def arm(self, values: Values) -> CircleArm | FreeArm: ...

    @abstractmethod
    def arm_figures(self, values: Values) -> dict[str, float]: ...

    def pieces(self, values: Values) -> Floats:
        change, start = from_six(values["pieces"]), self._start.table_from_piece
        return rigid(change[:, :3, :3] @ start[:, :3, :3], change[:, :3, 3] + start[:, :3, 3])

    def predict(self, values: Values) -> Floats:
        points = self.points
        in_camera = moved(self.camera_from_piece(values)[points.view_of, points.piece_of], points.on_piece)
        return project(self.lens.terms(values["lens"]), in_camera)

    def camera_from_piece(self, values: Values) -> Floats:
        """By view and piece."""
        layout = self.layout
        angles = _drive(values).angle(layout.phi_y, layout.table_directions) + values["table_errors"]
        return np.asarray((self.cameras(values)[layout.stop_of] @ turn(UP, angles))[:, None] @ self.pieces(values))

    def as_commanded(self, values: Values) -> Floats:
        """The prediction that a capture gets, which knows no stop's own error."""
        return self.predict({name: value * (not name.endswith("_errors")) for name, value in values.items()})

    def geometry(self, values: Values) -> RigGeometry:
        intrinsics = Intrinsics.from_terms(self.points.size, self.lens.terms(values["lens"]))
        return RigGeometry(intrinsics=intrinsics, table=_drive(values), arm=self.arm(values))

    def figures(self) -> tuple[list[str], Floats, Floats]:
        """The names, values and covariance of what was measured, after the lens's terms."""

        def named(values: Values) -> dict[str, float]:
            table = dict(zip(("table_scale", "table_backlash_deg"), values["table"], strict=True))
            return dict(list(table.items())[: 1 + self.has_table_backlash]) | self.arm_figures(values)

        def derive(values: Values) -> Floats:
            return np.array([*self.lens.terms(values["lens"]), *named(values).values()])

        values = self.fit.values
        return list(named(values)), derive(values), self.fit.covariance_of(derive, ["lens", "table", *self._own])


class FreeModel(RigModel):
    def __init__(self, points: Points, layout: Layout, lens: Lens, start: Start) -> None:
        cameras = Unknown(np.zeros((len(layout.stops), 6)), owner=layout.stop_of[points.view_of])
        super().__init__(points, layout, lens, start, {"cameras": cameras}, [2, 5])

    def cameras(self, values: Values) -> Floats:
        return np.asarray(self._start.camera_from_base @ from_six(values["cameras"]))

    def arm(self, values: Values) -> FreeArm:
        cameras = self.cameras(values)
        poses = zip(self.layout.stops, to_six(cameras @ facing_camera(cameras).T).tolist(), strict=True)
        return FreeArm(stops=tuple(ArmStop(phi_x=x, direction=d, camera_from_base=tuple(p)) for (x, d), p in poses))

    def arm_figures(self, values: Values) -> dict[str, float]:
        figures = {}
        for (phi_x, direction), camera in zip(self.layout.stops, self.cameras(values), strict=True):
            x, y, z = position(camera)
            at = f"_at_{phi_x:g}{'_falling' * (direction < 0)}" if len(self.layout.stops) > 1 else ""
            figures[f"camera_elevation{at}_deg"] = float(np.degrees(np.arctan2(z, np.hypot(x, y))))
            figures[f"camera_distance{at}_mm"] = float(np.linalg.norm([x, y, z]))
            if not at:
                figures |= {f"axis_{name}": float(part) for name, part in zip("xyz", camera[:3, 2], strict=True)}
        return figures


class CircleModel(RigModel):
    def __init__(self, free: FreeModel) -> None:
        layout, values = free.layout, free.fit.values
        cameras = free.cameras(values)
        arm, new_from_old = circle_through(cameras, layout.phi_x)
        start = Start(values["table"][0], values["table_errors"], cameras, new_from_old @ free.pieces(values))
        self.has_arm_backlash = _shows_backlash(layout.phi_x, layout.arm_directions, np.zeros(len(cameras), int))
        std = np.array([1e3 * (name != "backlash_deg" or self.has_arm_backlash) for name in _ARM_FIELDS])
        # With few stops, scale, zero and backlash leave no deviation to be seen.
        loose = _LOOSE_DEG * (len(cameras) > 2 + self.has_arm_backlash)
        own = {
            "arm": Unknown(np.array(astuple(arm)), std),
            "arm_errors": Unknown(np.zeros(len(cameras)), loose, 0.0, layout.stop_of[free.points.view_of], True),
        }
        super().__init__(free.points, layout, Lens(free.lens.mean, free.lens.basis, values["lens"]), start, own, [5])

    def cameras(self, values: Values) -> Floats:
        arm = self.arm(values)
        return arm.swung(arm.angle(self.layout.phi_x, self.layout.arm_directions) + values["arm_errors"])

    def arm(self, values: Values) -> CircleArm:
        return CircleArm(**dict(zip(_ARM_FIELDS, values["arm"].tolist(), strict=True)))

    def arm_figures(self, values: Values) -> dict[str, float]:
        return {
            f"{'camera' if name in ('pitch_deg', 'yaw_deg', 'roll_deg') else 'arm'}_{name}": value
            for name, value in zip(_ARM_FIELDS, values["arm"].tolist(), strict=True)
            if name != "backlash_deg" or self.has_arm_backlash
        }


def _drive(values: Values) -> Drive:
    scale, backlash = values["table"].tolist()
    return Drive(scale=scale, backlash_deg=backlash)


def _shows_backlash(commanded: Floats, directions: Floats, groups: np.ndarray) -> bool:
    """Whether the direction varies in a way that no scale and no group's zero can mimic."""
    others = np.column_stack([groups[:, None] == np.unique(groups), commanded])
    return bool(np.linalg.matrix_rank(np.column_stack([others, directions])) > np.linalg.matrix_rank(others))
