"""Calibration on real photos, and on simulated crooked rigs whose truth is known.

    python benchmarks/calibration.py real FOLDER    # holds chessboard/, charuco/ and turntable/
    python benchmarks/calibration.py rigs [COUNT] [FIRST_SEED]

The crooked rig is built here from axes and hinges in a room, and shares no code with the model that is fitted.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from station.calibration.boards import DEFAULT_BOARD, parse_board
from station.calibration.camera import LENS_TERMS, Intrinsics
from station.calibration.detection import detect
from station.calibration.plan import duration_s, plan_views
from station.calibration.rig_fit import fit_rig
from station.calibration.views import View
from station.simulators.board import photograph_board


def motion(rotation=None, shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = np.eye(3) if rotation is None else rotation.as_matrix(), shift
    return matrix


def hinge(point, axis, degrees):
    return motion(shift=point) @ motion(Rotation.from_rotvec(axis * degrees, degrees=True)) @ motion(shift=-point)


class CrookedRig:
    """Tilts to 3 degrees, offsets to 10 mm, backlash to 0.5 degrees, scales to 0.5 %, and a distorting lens."""

    def __init__(self, rng):
        def tilt():
            direction = rng.normal(size=3)
            return Rotation.from_rotvec(direction / np.linalg.norm(direction) * rng.uniform(0, 3), degrees=True)

        def offset():
            return rng.uniform(-10, 10, 3)

        self.table_point, self.table_axis = offset(), (lean := tilt()).apply([0, 0, 1])
        self.arm_point, self.arm_axis = offset() + np.array([0, 0, 30]), tilt().apply([-1, 0, 0])
        looking_along_y = Rotation.from_matrix([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
        self.camera = motion(tilt() * looking_along_y, offset() + np.array([0, -rng.uniform(380, 460), 30]))
        self.arm_zero = rng.uniform(-3, 3)
        self.scales, self.slack = rng.uniform(0.995, 1.005, 2), rng.uniform(0, 0.5, 2)
        lying = motion(Rotation.from_euler("z", rng.uniform(0, 360), degrees=True), offset() * [1, 1, 0])
        self.board = motion(lean, self.table_point) @ lying @ motion(Rotation.from_rotvec(rng.normal(0, 0.003, 3)))
        focal = rng.uniform(650, 850)
        terms = [focal, focal * rng.uniform(0.997, 1.003), *rng.uniform(-10, 10, 2) + np.array([319.5, 239.5])]
        terms += [rng.uniform(-0.25, 0.1), rng.uniform(-0.1, 0.1), *rng.uniform(-0.001, 0.001, 2), 0]
        self.lens = Intrinsics.from_terms((640, 480), np.array(terms))

    def room_from_camera(self, phi_x, direction=1):
        angle = self.scales[0] * phi_x + self.arm_zero - direction * self.slack[0] / 2
        return hinge(self.arm_point, self.arm_axis, angle) @ self.camera

    def table_turn(self, phi_y, direction=1):
        return hinge(self.table_point, self.table_axis, self.scales[1] * phi_y - direction * self.slack[1] / 2)

    def photograph(self, board, stop, rng):
        camera = self.room_from_camera(stop.phi_x, stop.approach[0])
        pose = np.linalg.inv(camera) @ self.table_turn(stop.phi_y, stop.approach[1]) @ self.board
        return photograph_board(board, pose, self.lens, rng=rng)

    def room_from_base(self):
        """The documented frame, from the true axes alone: nothing is aligned to the fit."""
        z = self.table_axis
        y = np.cross(z, -self.arm_axis)
        y /= np.linalg.norm(y)
        origin = self.table_point + z * (z @ (self.board[:3, 3] - self.table_point))
        return motion(Rotation.from_matrix(np.column_stack([np.cross(y, z), y, z])), origin)

    def table_from_camera(self, phi_x, phi_y):
        table = self.table_turn(phi_y) @ np.linalg.inv(self.table_turn(0)) @ self.room_from_base()
        return np.linalg.inv(table) @ self.room_from_camera(phi_x)

    def figures(self):
        base_from_room = np.linalg.inv(self.room_from_base())
        axis, point = base_from_room[:3, :3] @ -self.arm_axis, (base_from_room @ [*self.arm_point, 1])[:3]
        pivot = point - axis * point[0] / axis[0]
        camera = base_from_room @ self.room_from_camera(0)
        side = axis @ (camera[:3, 3] - pivot)
        spoke = camera[:3, 3] - pivot - side * axis
        ahead = -spoke / np.linalg.norm(spoke)
        square = np.column_stack([axis, np.cross(ahead, axis), ahead])
        mount = Rotation.from_matrix(square.T @ camera[:3, :3]).as_euler("XYZ", degrees=True)
        return {
            **dict(zip(LENS_TERMS, self.lens.terms, strict=True)),
            **dict(zip(("arm_scale", "table_scale"), self.scales, strict=True)),
            **dict(zip(("arm_backlash_deg", "table_backlash_deg"), self.slack, strict=True)),
            **dict(zip(("camera_pitch_deg", "camera_yaw_deg", "camera_roll_deg"), mount, strict=True)),
            "arm_zero_deg": np.degrees(np.arctan2(spoke @ np.cross(axis, [0, 1, 0]), -spoke[1])),
            "arm_tilt_deg": -np.degrees(np.arcsin(axis[2])),
            "arm_miss_mm": pivot[1],
            "arm_height_mm": pivot[2],
            "arm_radius_mm": np.linalg.norm(spoke),
            "arm_side_mm": side,
        }


def rigs(count=50, first_seed=0):
    board, plan = parse_board(DEFAULT_BOARD), plan_views((0, 90))
    stops = [stop for stop in plan if stop.shoot]
    print(f"{len(stops)} views, {duration_s(plan):.0f} s of rig time")
    worst, held = [], defaultdict(list)
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        rig = CrookedRig(rng := np.random.default_rng(seed))
        views = [View("", detect(rig.photograph(board, s, rng), board), s.phi_x, s.phi_y, s.approach) for s in stops]
        started = time.process_time()
        result = fit_rig(views, board, None)
        seconds = time.process_time() - started
        grid = [(x, y) for x in np.arange(0, 90.1, 4.5) for y in np.arange(0, 360, 4.5)]
        errors = np.array([result.geometry.camera_from_table(*at) @ rig.table_from_camera(*at) for at in grid])
        degrees = np.degrees(Rotation.from_matrix(errors[:, :3, :3]).magnitude()).max()
        worst.append((degrees, np.linalg.norm(errors[:, :3, 3], axis=1).max()))
        for name, truth in rig.figures().items():
            held[name].append(result.evidence.estimates[name].holds(truth))
        print(
            f"rig {seed}: {len(result.evidence.used)} views, RMS {result.evidence.rms_px:.3f} px, worst frame "
            f"{worst[-1][0]:.3f} degrees and {worst[-1][1]:.3f} mm, fitted in {seconds:.1f} s {result.faults or ''}",
            flush=True,
        )
    print(
        "Each rig's worst frame, degrees and mm: median",
        np.median(worst, 0).round(3),
        "worst",
        np.max(worst, 0).round(3),
    )
    print(f"95 % intervals that hold the truth: {np.mean(list(held.values())):.1%}")
    print(", ".join(f"{name} {np.mean(hits):.0%}" for name, hits in held.items()))


def real(folder):
    sets = [
        ("camera", "chessboard", "chessboard:9x6:25"),
        ("camera", "charuco", "charuco:5x7:40:20:DICT_6X6_250"),
        ("camera", "turntable/chessboard", "chessboard:8x6:25"),
        ("rig", "turntable/steps", "aruco:30:DICT_4X4_50"),
    ]
    with tempfile.TemporaryDirectory() as workspace:
        for kind, name, board in sets:
            started = time.perf_counter()
            command = ["station", "--workspace", workspace, "calibrate", kind, "--board", board, "--json"]
            run = subprocess.run([*command, "--from", Path(folder, name)], stdout=subprocess.PIPE, check=False)
            result = json.loads(run.stdout or "{}")
            shown = ("used", "rms_px", "rms_all_px", "held_out_px", "fx", "fy", "table_scatter_deg")
            figures = ", ".join(f"{key} {result[key]:.4g}" for key in shown if key in result)
            print(f"{name}: {figures or 'refused'}; {time.perf_counter() - started:.1f} s")
    reference = np.array([0.038, -0.924, -0.380])
    apart = np.degrees(np.arccos(reference @ result["axis"] / np.linalg.norm(reference)))
    print(f"axis {np.round(result['axis'], 4)}, {apart:.2f} degrees from the reference")


if __name__ == "__main__":
    {"real": real, "rigs": rigs}[sys.argv[1]](*sys.argv[2:])
