"""Calibration on real photos, and on simulated crooked rigs whose truth is known.

    python benchmarks/calibration.py real FOLDER    # holds chessboard/, charuco/ and turntable/
    python benchmarks/calibration.py rigs [COUNT] [FIRST_SEED]

Each rig is calibrated as `station calibrate rig` does it: through the GRBL driver, the fake firmware and the sensor.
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

from station.calibration.camera import LENS_TERMS
from station.capture.measuring import calibrate_rig
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings
from station.simulators.build import placement
from station.workspace.store import Workspace

SIZE = (640, 480)


def figures(build, table_from_base):
    """The true values of what a calibration estimates, from the true axes alone: nothing is aligned to the fit."""
    base_from_room = np.linalg.inv(build.room_from_table @ table_from_base)
    axis, point = base_from_room[:3, :3] @ build.arm_axis, (base_from_room @ [*build.pivot_mm, 1])[:3]
    pivot = point - axis * point[0] / axis[0]
    camera = base_from_room @ build.room_from_camera(0)
    side = axis @ (camera[:3, 3] - pivot)
    spoke = camera[:3, 3] - pivot - side * axis
    ahead = -spoke / np.linalg.norm(spoke)
    square = np.column_stack([axis, np.cross(ahead, axis), ahead])
    mount = Rotation.from_matrix(square.T @ camera[:3, :3]).as_euler("XYZ", degrees=True)
    drives = ("arm_scale", "table_scale", "arm_backlash_deg", "table_backlash_deg")
    return {
        **dict(zip(LENS_TERMS, build.lens(*SIZE).terms, strict=True)),
        **{name: getattr(build, name) for name in drives},
        **dict(zip(("camera_pitch_deg", "camera_yaw_deg", "camera_roll_deg"), mount, strict=True)),
        "arm_zero_deg": np.degrees(np.arctan2(spoke @ np.cross(axis, [0, 1, 0]), -spoke[1])),
        "arm_tilt_deg": -np.degrees(np.arcsin(axis[2])),
        "arm_miss_mm": pivot[1],
        "arm_height_mm": pivot[2],
        "arm_radius_mm": np.linalg.norm(spoke),
        "arm_side_mm": side,
    }


def crooked_rig(seed):
    """As slow as a real rig is by default."""
    settings = simulated_settings(seed=seed, width=SIZE[0], height=SIZE[1])
    settings["simulator"]["build"] = {"crooked": seed}
    del settings["table"]["speed_deg_s"], settings["arm"]["speed_deg_s"], settings["capture"]["settle_s"]
    return SimulatedRig(Config.model_validate(settings))


def rigs(count=50, first_seed=0):
    worst, held, rig_seconds = [], defaultdict(list), []
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        rig, started = crooked_rig(seed), time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            result = calibrate_rig(Workspace(folder), rig).result
        seconds, build = time.process_time() - started, rig.world.build
        rig_seconds.append(rig.clock.now())
        # The calibration's origin is level with the board's middle.
        table_from_base = placement((0, 0, 0), (0, 0, rig.world.board.table_from_board[2, 3]))
        grid = [(x, y) for x in np.arange(0, 90.1, 4.5) for y in np.arange(0, 360, 4.5)]
        truths = np.linalg.inv([build.camera_from_table(*at) @ table_from_base for at in grid])
        errors = np.array([result.geometry.camera_from_table(*at) for at in grid]) @ truths
        degrees = np.degrees(Rotation.from_matrix(errors[:, :3, :3]).magnitude()).max()
        worst.append((degrees, np.linalg.norm(errors[:, :3, 3], axis=1).max()))
        for name, truth in figures(build, table_from_base).items():
            held[name].append(name in result.evidence.estimates and result.evidence.estimates[name].holds(truth))
        print(
            f"rig {seed}: {len(result.evidence.used)} views, RMS {result.evidence.rms_px:.3f} px, worst frame "
            f"{worst[-1][0]:.3f} degrees and {worst[-1][1]:.3f} mm, {rig_seconds[-1]:.0f} s on the rig, "
            f"{seconds:.1f} s of CPU {result.faults or ''}",
            flush=True,
        )
    middle, top = np.median(worst, 0).round(3), np.max(worst, 0).round(3)
    print(f"Each rig's worst frame, degrees and mm: median {middle}, worst {top}")
    print(f"Longest time on the rig, with homing and parking: {max(rig_seconds):.0f} s")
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
