"""How well a flipped pass is joined to the first, against the simulator's truth.

python benchmarks/flipped.py [--scans FOLDER] [--seed N] [--step DEGREES] [--nominal-only] OBJECT...

An object is a built-in one, or a folder under FOLDER that holds an OBJ file. Each gets a crooked rig and a studio of
its own, and is captured upright, upside down and on a side. The joints are measured on nominal angles, and again after
a calibration has been applied. Last, each object's first pass is offered the next object's flipped one.
"""

import argparse
import logging
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from station import Station, StationError
from station.calibration.pose import centre_of
from station.calibration.rigid import rigid
from station.calibration.sight import magnification, sight_from_camera
from station.capture.applying import apply_calibration
from station.capture.request import Request
from station.capture.run import capture
from station.rig.schema import Config
from station.rig.simulated import SimulatedRig, simulated_settings
from station.simulators.mesh_files import load_mesh
from station.simulators.objects import built_in
from station.views.joining import join_passes
from station.views.posed import views_of
from station.workspace.inventory import flipped_state, shares_axes
from station.workspace.store import Workspace

NAME, RADIUS_MM, RIGHT_DEG = "object", 70.0, 3
REQUESTS = (Request(), Request(flipped=True), Request(flipped=True, label="on its side"))


def rig_for(mesh, step, rng):
    """Every object is brought to one size, which the rig's camera holds."""
    factor = RADIUS_MM / mesh.radius
    mesh = replace(mesh, points=mesh.points * factor, centre=mesh.centre * factor, radius=RADIUS_MM)
    settings = simulated_settings(seed=int(rng.integers(1000)))
    settings["simulator"]["build"] = {"crooked": int(rng.integers(1000)), "pivot_height_mm": 55}
    settings["simulator"]["studio"] = {
        "backdrop": str(rng.choice(["black", "white", "grey", "green"])),
        "table": str(rng.choice(["black", "white", "grey", "wood"])),
        "table_radius_mm": RADIUS_MM * rng.uniform(1.35, 2),
        "offset_mm": rng.uniform(-10, 10, 2).tolist(),
    }
    settings["capture"] |= {"step_deg": step, "anchors": False}
    return SimulatedRig(Config.model_validate(settings), meshes={NAME: mesh})


def misses(rig, held):
    """For each view: the rotation from its true axes to its given ones, its origin's miss, and t_z over true size."""
    rig.receive(NAME)
    upright, rest = rig.world.mesh, rig.resting(held.info.label) if held.info.flipped else np.eye(3)
    rig.receive(NAME, held.info.label if held.info.flipped else None)
    laid = rig.world.mesh
    laid_from_upright = rigid(rest, laid.points[0] - rest @ (upright.points[0] - upright.centre) - laid.centre)
    turns, pixels, sizes = [], [], []
    for view in views_of(held, held.frames()):
        frame, pose, taken = view.frame, view.pose, view.frame.exposure
        truth = rig.world.camera_from_object(taken.reported_phi_x, taken.requested_phi_y) @ laid_from_upright
        lens = rig.world.build.lens(frame.width, frame.height)
        turns.append((sight_from_camera(truth[:3, 3]) @ truth[:3, :3]).T @ pose.rotation)
        seen = lens.project(truth[None, :3, 3])[0] - centre_of(frame.width, frame.height)
        pixels.append(np.linalg.norm(seen - (pose.t_x, pose.t_y)))
        sizes.append(pose.t_z / magnification(truth, lens))
    return Rotation.from_matrix(turns), np.median(pixels), np.median(sizes)


def measure(rig, workspace, title):
    """The degrees by which each flipped pass is off; None for a refusal."""
    first, *flipped = passes = workspace.passes(NAME)
    # The object's axes and scale are those that the first pass's own poses give it.
    turns, first_px, size = misses(rig, first)
    back, errors = turns.mean().inv(), []
    for held in flipped:
        errors.append(None)
        text = flipped_state(held, passes)
        if shares_axes(held, passes):
            turns, pixels, own_size = misses(rig, held)
            errors[-1], worst = np.degrees([(turns.mean() * back).magnitude(), (turns * back).magnitude().max()])
            text = (
                f"{errors[-1]:.2f} degrees, worst frame {worst:.2f}; origin {pixels:.1f} px (first pass "
                f"{first_px:.1f}); size {100 * (own_size / size - 1):+.1f} %; {text}"
            )
        print(f"{title:32} {held.info.label:12} {text}", flush=True)
    return errors


def is_fooled(first, other, folder):
    """Whether the first pass of one workspace accepts the flipped pass of another."""
    for source, name in ((first, "pass-1"), (other, "pass-2")):
        shutil.copytree(source.root / "objects" / NAME / name, folder / "objects" / NAME / name)
    join_passes(passes := Workspace(folder).passes(NAME))
    return shares_axes(passes[1], passes)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("objects", nargs="+")
    parser.add_argument("--scans", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--step", type=float, default=22.5)
    parser.add_argument("--nominal-only", action="store_true")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    results, workspaces, seconds = {}, [], []
    with tempfile.TemporaryDirectory() as folder:
        for number, name in enumerate(options.objects):
            files = sorted((options.scans / name).rglob("*.obj")) if options.scans else []
            rng = np.random.default_rng([options.seed, *name.encode()])
            rig = rig_for(load_mesh(files[0]) if files else built_in(name), options.step, rng)
            station = Station(Path(folder, str(number)))
            workspaces.append(workspace := station.workspace)
            workspace.root.mkdir()
            for request in REQUESTS:
                with suppress(StationError):  # The pass's state tells of a refusal.
                    capture(workspace, NAME, rig=rig, request=request)
            results.setdefault("nominal", []).append(measure(rig, workspace, f"{name}, nominal"))
            if not options.nominal_only:
                station.calibrate(rig=rig)
                for problem in apply_calibration(workspace).problems:
                    print(problem)
                results.setdefault("calibrated", []).append(measure(rig, workspace, f"{name}, calibrated"))
        fooled = []
        for number, other in enumerate(workspaces[1:]):
            start = time.process_time()
            fooled.append(is_fooled(workspaces[number], other, Path(folder, f"mixed-{number}")))
            seconds.append(time.process_time() - start)
    for kind, rows in results.items():
        for request, errors in zip(REQUESTS[1:], zip(*rows, strict=True), strict=True):
            joined = [error for error in errors if error is not None]
            print(
                f"{kind}, {request.pass_label}: {sum(error <= RIGHT_DEG for error in joined)} of {len(errors)} within "
                f"{RIGHT_DEG} degrees, {len(errors) - len(joined)} refused, worst {max(joined, default=0):.2f}"
            )
    if fooled:
        print(f"Another object's pass: {sum(fooled)} of {len(fooled)} accepted, in {np.mean(seconds):.1f} CPU s each")


if __name__ == "__main__":
    main()
