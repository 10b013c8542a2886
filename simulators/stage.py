"""The picture of a simulated rig: an object, a board or nothing on the table, before a studio or in the dark."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from station.calibration.boards import Board
from station.calibration.camera import Intrinsics
from station.calibration.pose import Floats
from station.simulators.board import draw_board
from station.simulators.build import placement
from station.simulators.mesh import Mesh
from station.simulators.raster import Floats32
from station.simulators.render import Lighting
from station.simulators.studio import Studio, dimmed, through_lens

_MARKERS, _MARKER_CIRCLE_MM = 6, 62.0


@dataclass(frozen=True, eq=False)
class LaidBoard:
    """A printed board as an operator leaves it: askew, and beside the axis."""

    board: Board
    table_from_board: Floats

    @classmethod
    def put_down(cls, board: Board, seed: int, *, lean_deg: float = 0) -> "LaidBoard":
        """With `lean_deg`, one edge is propped up."""
        rng = np.random.default_rng([seed, 1])
        lift_mm = np.sin(np.radians(lean_deg)) * board.rows * board.square_mm / 2
        lying = placement((0, 0, rng.uniform(0, 360)), (*rng.uniform(-10, 10, 2), lift_mm))
        return cls(board, lying @ placement(rng.normal((lean_deg, 0, 0), 0.17)))

    def pieces(self) -> dict[int, Floats]:
        """table_from_piece: of the board, or of each loose marker."""
        if self.board.kind != "aruco":
            return {0: self.table_from_board}
        outwards = placement((0, 0, 20), (_MARKER_CIRCLE_MM, 0, 0))
        return {n: self.table_from_board @ placement((0, 0, 360 * n / _MARKERS)) @ outwards for n in range(_MARKERS)}


def picture(
    load: Mesh | LaidBoard | None,
    studio: Studio | None,
    camera_from_table: Floats,
    lens: Intrinsics,
    lamps: Mapping[Lighting, float],
) -> Floats32:
    """Linear light. With no studio, all but the load is black."""
    mesh = load if isinstance(load, Mesh) else None
    if studio:
        linear = studio.view(mesh, camera_from_table, lens, lamps).linear
    else:
        lit = [dimmed(lighting, level) for lighting, level in lamps.items() if level]
        shares = [through_lens(mesh, camera_from_table[:3], lens, one).colour for one in lit] if mesh else []
        linear = sum(shares[1:], shares[0]) if shares else np.zeros((lens.height, lens.width, 3), np.float32)
    if not isinstance(load, LaidBoard):
        return linear
    glow = 0.8 * sum(level * (lighting.power + lighting.ambient) for lighting, level in lamps.items())
    for marker, table_from_piece in load.pieces().items():
        shade, cover = draw_board(load.board, camera_from_table @ table_from_piece, lens, marker)
        linear = linear * (1 - cover[..., None]) + np.float32(glow) * shade[..., None]
    return np.asarray(cv2.GaussianBlur(linear, (0, 0), 0.6), np.float32)
