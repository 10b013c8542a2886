"""A first guess at a rig, in closed form. It assumes neither the axes' directions nor their ratios."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from station.calibration.boards import Ints
from station.calibration.camera import Intrinsics
from station.calibration.detection import Miss, Sighting
from station.calibration.pose import Floats
from station.calibration.rig import LEVEL, UP, CircleArm
from station.calibration.rigid import locate, moved, position, rigid, to_six, turn
from station.calibration.views import Direction, Points, Refusal

_LARGEST_RATIO = 17.0
"""Enough for a driver set to full steps where sixteenths are meant."""


class Layout:
    """The commanded angles of the usable views, and the arm's stops that they share."""

    def __init__(self, points: Points) -> None:
        keys = [(view.phi_x, 1 if view.phi_x is None else view.approach[0]) for view in points.views]
        self.stops: list[tuple[float | None, Direction]] = sorted(set(keys), key=lambda key: (key[0] or 0, key[1]))
        self.stop_of: Ints = np.array([self.stops.index(key) for key in keys])
        self.phi_x = np.array([phi_x or 0.0 for phi_x, _ in self.stops])
        self.arm_directions = np.array([float(direction) for _, direction in self.stops])
        self.phi_y = np.array([view.phi_y for view in points.views], float)
        self.table_directions = np.array([float(view.approach[1]) for view in points.views])


@dataclass(frozen=True, eq=False)
class Start:
    scale: float
    table_errors: Floats
    camera_from_base: Floats
    """For each of the arm's stops."""
    table_from_piece: Floats


def first_guess(points: Points, layout: Layout, lens: Intrinsics) -> Start:
    """The axis, the ratio and the pieces' places come from the fullest ring; the other stops are located by them."""
    stops = range(len(layout.stops))
    counts = [len(set(layout.phi_y[layout.stop_of == stop])) for stop in stops]
    if max(counts) < 3:
        raise Refusal("no elevation has the board at three table angles; take a ring of views at one", points.every)
    corners = np.bincount(layout.stop_of[points.view_of])
    ring = max(stops, key=lambda stop: (counts[stop] >= 3) * corners[stop])
    pairs = np.column_stack([points.view_of, points.piece_of])
    view, piece = np.unique(pairs[layout.stop_of[points.view_of] == ring], axis=0).T
    poses = np.array([_located(points, *pair, lens) for pair in zip(view, piece, strict=True)])
    axis = _axis(poses[:, :3, :3], piece)
    upright = rigid(Rotation.align_vectors([axis], [UP])[0].as_matrix())
    poses = upright.T @ poses
    scale, angles = _table_angles(poses[:, :3, :3], layout.phi_y[view], piece)
    if np.ptp(angles) < 5:
        raise Refusal(
            f"the board turned by {np.ptp(angles):.1f} degrees while the table was told to turn by "
            f"{np.ptp(layout.phi_y[view]):g}; check its motor, belt and table.axis, and that the board is on it",
            points.every,
        )
    centre = _centre(poses[:, :3, 3], angles, piece)
    placed = turn(UP, -angles) @ rigid(np.eye(3), -centre) @ poses
    places = {int(n): _middle(placed[piece == n]) for n in np.unique(piece)}
    cameras = {ring: upright @ rigid(np.eye(3), centre)}
    errors = np.zeros(len(points.views))
    errors[view] = angles - scale * layout.phi_y[view]
    turns = turn(UP, scale * layout.phi_y + errors)
    for stop in (stop for stop in stops if stop != ring):
        own = (layout.stop_of[points.view_of] == stop) & np.isin(points.piece_of, list(places))
        if not own.any():
            raise Refusal(f"at an elevation of {layout.phi_x[stop]:g}, no known marker is in view", points.every)
        on_table = moved(np.array([places[n] for n in points.piece_of[own]]), points.on_piece[own])
        cameras[stop] = locate(moved(turns[points.view_of[own]], on_table), points.pixels[own], lens)
    for n in set(range(len(points.piece_numbers))) - set(places):
        first = points.view_of[points.piece_of == n][0]
        places[n] = np.linalg.inv(cameras[layout.stop_of[first]] @ turns[first]) @ _located(points, first, n, lens)
    return Start(scale, errors, *(np.array([found[n] for n in sorted(found)]) for found in (cameras, places)))


def _located(points: Points, view: int, piece: int, lens: Intrinsics) -> Floats:
    own = (points.view_of == view) & (points.piece_of == piece)
    return locate(points.on_piece[own], points.pixels[own], lens)


def _middle(poses: Floats) -> Floats:
    """The rotation nearest to all others, since a small marker's pose sometimes comes out mirrored."""
    rotations = poses[:, :3, :3]
    central = np.linalg.norm(rotations - np.median(rotations, axis=0), axis=(1, 2)).argmin()
    return rigid(rotations[central], np.median(poses[:, :3, 3], axis=0))


def _axis(rotations: Floats, piece: Ints) -> Floats:
    """The direction, in the camera's frame, that stays the same in every piece's frame."""
    weights, same = np.ones(len(piece)), piece[:, None] == np.unique(piece)
    for _ in range(6):
        shares = same * weights[:, None]
        apart = rotations - np.tensordot(shares / shares.sum(axis=0), rotations, (0, 0))[same.argmax(axis=1)]
        axis = np.linalg.eigh(np.einsum("n,nij,nkj->ik", weights, apart, apart))[1][:, 0]
        weights = 1 / (np.sum((axis @ apart) ** 2, axis=1) + 0.02**2)
    # Up is where lying paper faces; for paper that stands, it is up in the picture.
    facing = np.median(rotations[:, :, 2] @ axis)
    return np.asarray(axis * (1 if (facing if abs(facing) > 0.3 else -axis[1]) > 0 else -1))


def _table_angles(rotations: Floats, commanded: Floats, piece: Ints) -> tuple[float, Floats]:
    """The table's ratio, and the angle that each pose shows. The axis is z."""
    # Any horizontal direction of a piece serves as its pointer.
    pointers = np.empty(len(piece), complex)
    for n in np.unique(piece):
        own = rotations[piece == n]
        flattest = np.median(np.abs(own[:, 2]), axis=0).argmin()
        pointers[piece == n] = np.exp(1j * np.arctan2(own[:, 1, flattest], own[:, 0, flattest]))
    scale, errors = _ratio(pointers, commanded, piece)
    # The search is only as fine as its grid.
    return scale + float(np.polyfit(commanded, errors, 1)[0]), scale * commanded + errors


def _ratio(pointers: np.ndarray, commanded: Floats, group: Ints, fold: int = 1) -> tuple[float, Floats]:
    """The ratio that best unwinds unit complex numbers, and the degrees left over, in each group about its mean."""
    radians, same = np.radians(commanded) * fold, group[:, None] == np.unique(group)
    ratios = np.arange(-_LARGEST_RATIO, _LARGEST_RATIO, max(min(0.1 / np.ptp(radians), 0.02), 0.002))
    unwound = pointers**fold * np.exp(-1j * np.outer(ratios, radians))
    scores = np.abs(unwound @ same).sum(axis=1)
    # Even steps fit several ratios alike; the smallest is the likeliest.
    peaks = np.flatnonzero(
        (scores >= np.maximum(np.roll(scores, 1), np.roll(scores, -1))) & (scores > 0.9 * scores.max())
    )
    best = min(peaks, key=lambda peak: (round(abs(float(ratios[peak])), 1), bool(ratios[peak] < 0)))
    means = (unwound[best] @ same)[same.argmax(axis=1)]
    return float(ratios[best]), np.degrees(np.angle(unwound[best] * means.conj())) / fold


def _centre(places: Floats, angles: Floats, piece: Ints) -> Floats:
    """Of the circles on which the pieces travel, at the first one's height."""
    arms = (piece[:, None] == np.unique(piece)) * np.exp(1j * np.radians(angles))[:, None]
    centre = np.linalg.lstsq(np.column_stack([np.ones(len(piece)), arms]), places[:, 0] + 1j * places[:, 1])[0][0]
    return np.array([centre.real, centre.imag, np.median(places[piece == piece.min(), 2])])


def untangled(points: Points, lens: Intrinsics) -> Points:
    """Renumber the corners of a chessboard that looks the same when turned, so that they follow the table.

    The board must lie on the table, or nearly so.
    """
    board, fold = points.board, points.board.symmetry
    rotations = np.array([_located(points, view, 0, lens)[:3, :3] for view in range(len(points.views))])
    pointers = np.exp(-1j * np.arctan2(rotations[:, 0, 1], rotations[:, 0, 0]))
    commanded = np.array([view.phi_y for view in points.views])
    if not np.ptp(commanded):
        return points
    scale, _ = _ratio(pointers, commanded, np.zeros(len(pointers), int), fold)
    unwound = pointers * np.exp(-1j * scale * np.radians(commanded))
    quarters = np.rint(np.angle(unwound / unwound[0]) * fold / (2 * np.pi)).astype(int) * (4 // fold)
    numbers = np.arange(board.corner_count).reshape(board.rows - 1, board.columns - 1)
    views, turns = [], iter(quarters)
    for view in points.every:
        if not isinstance(seen := view.seen, Miss):
            ids = np.rot90(numbers, -next(turns)).ravel()[seen.ids]
            view = replace(view, seen=Sighting(seen.size, np.sort(ids), seen.pixels[ids.argsort()]))
        views.append(view)
    return Points(views, board)


def facing_camera(cameras: Floats) -> Floats:
    """The turn about z, new base from old, that puts the lowest of these cameras towards -y."""
    lowest = cameras[np.abs(cameras[:, 2, 2]).argmin()]
    x, y, z = position(lowest)
    if np.hypot(x, y) < 0.2 * abs(z):  # From above, the picture's lower edge says where the front is.
        x, y = lowest[1, :2]
    return turn(UP, -90 - np.degrees(np.arctan2(y, x)))


def circle_through(cameras: Floats, phi_x: Floats) -> tuple[CircleArm, Floats]:
    """The circle nearest to these camera_from_base, and its base from theirs."""
    swings = to_six(np.linalg.inv(cameras[0]) @ cameras)[:, :3]
    axis = np.linalg.svd(swings)[2][0]
    axis *= 1 if (facing_camera(cameras)[:3, :3] @ axis)[0] > 0 else -1
    new_from_old = turn(UP, -np.degrees(np.arctan2(axis[1], axis[0])))
    cameras = cameras @ new_from_old.T
    # The pivot is the point that every camera sees in the same place.
    apart = cameras - cameras.mean(axis=0)
    miss, height = np.linalg.lstsq(apart[:, :3, 1:3].reshape(-1, 2), -apart[:, :3, 3].ravel())[0]
    tilt = -np.degrees(np.arcsin(np.clip(axis[2], -1, 1)))
    cameras = cameras @ rigid(np.eye(3), (0, miss, height)) @ turn((0, 1, 0), tilt)
    x, y, z = position(cameras).T
    angles = np.degrees(np.unwrap(np.arctan2(z, -y)))
    scale, zero = np.polyfit(phi_x, angles, 1)
    mount = (cameras[0] @ turn((1, 0, 0), -angles[0]) @ LEVEL.T)[:3, :3].T
    pitch, yaw, roll = Rotation.from_matrix(mount).as_euler("XYZ", degrees=True)
    arm = CircleArm(
        **{"scale": scale, "backlash_deg": 0.0, "zero_deg": zero, "tilt_deg": tilt},
        **{"miss_mm": miss, "height_mm": height, "radius_mm": np.hypot(y, z).mean(), "side_mm": x.mean()},
        **{"pitch_deg": pitch, "yaw_deg": yaw, "roll_deg": roll},
    )
    return arm, new_from_old
