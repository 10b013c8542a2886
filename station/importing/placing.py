"""From cameras in another program's world to ordinary frames: masked, and posed about the object's middle."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from uuid import uuid4

import numpy as np

from station.calibration.pose import Floats, wrap_signed
from station.calibration.sight import magnification, pose_of
from station.errors import StationError
from station.importing.displayed import Seen, as_displayed
from station.importing.listing import DEFAULT_LIGHT, Listed
from station.importing.sightings import Remarks, Scene, Sighting
from station.photos import Pixels, encode_png, read_photo_bytes
from station.progress import Progress
from station.threads import in_threads
from station.views.cameras import Camera
from station.views.carved import CARVING_VIEWS, box_of, silhouette
from station.views.cutting import Scores
from station.views.scattered import cut_out
from station.views.standing import aim_of, up_of, world_from_object
from station.views.stops import spread
from station.workspace.records import Frame

_NEAR_Z = np.cos(np.radians(15))
_SAME_WORLD_DEG = 5
_LEAST_DEPTH = 0.5
"""As a share of the origin's distance: no lens that we model sees more than 60 degrees to the side."""


@dataclass(frozen=True, kw_only=True)
class Placing:
    remarks: Remarks
    scratch: Path
    """Holds the masks until they are imported."""
    unit_mm: float | None
    up: Floats | None
    progress: Progress

    def frames_of(self, scene: Scene, held: Sequence[Frame]) -> list[Listed]:
        """`held` are the frames that its object has already."""
        seen = self._readable(scene)
        if scene.manifest and not _is_as_exported(seen):
            self.remarks.notes.append(f"{scene.source}: has other axes than it was exported with; they are found anew")
            seen = [replace(one, sighting=replace(one.sighting, note=None)) for one in seen]
            scene = replace(scene, manifest=None)
        is_placed = scene.is_object_frame or scene.manifest is not None
        if not is_placed:
            _refuse_to_mix(scene, [one.sighting.path for one in seen], held)
        elif self.up is not None:
            self.remarks.notes.append(f"{scene.source}: is in its object's own axes, so --up is not used")
        aim = np.zeros(3) if is_placed else scene.aim
        if aim is None and (aim := aim_of([one.camera for one in seen])) is None:
            raise StationError(f"{scene.source}: its cameras do not look at one place; photograph around one object")
        seen, points = self._masked(scene, seen, aim)
        place = np.eye(4) if is_placed else self._place(scene, seen, aim, points)
        seen = [
            replace(one, camera=Camera(one.camera.intrinsics, one.camera.camera_from_table @ place)) for one in seen
        ]
        listed = self._listed(scene, seen, held if is_placed else ())
        if not is_placed:
            # A stored photo that has dropped out would stay in its old axes.
            _refuse_to_mix(scene, [photo.path for photo in listed], held)
        return listed

    def _readable(self, scene: Scene) -> list[Seen]:
        def read(sighting: Sighting) -> Seen | str:
            try:
                return as_displayed(sighting, self.scratch)
            except StationError as error:
                return str(error)

        present = [sighting for sighting in scene.sightings if sighting.path.exists()]
        # Deleting blurred photos, and leaving their cameras, is usual with these formats.
        if missing := [sighting.path for sighting in scene.sightings if not sighting.path.exists()]:
            if not present:
                raise StationError(f"{missing[0]}: is not there, nor any photo that {scene.source} lists; add them")
            self.remarks.notes.append(
                f"{missing[0]}: is listed but not there, so passed over ({len(missing):,} in all)"
            )
        seen = []
        for done, outcome in enumerate(in_threads(read, present), 1):
            if isinstance(outcome, str):
                self.remarks.problems.append(outcome)
            else:
                seen.append(outcome)
            self.progress(f"Reading {scene.name}", done, len(present))
        if not seen:
            raise StationError(f"{scene.source}: offers no usable photo of {scene.name}; check what it lists")
        return seen

    def _masked(self, scene: Scene, seen: list[Seen], aim: Floats) -> tuple[list[Seen], Floats | None]:
        """With points of the object's surface, if it had to be looked for."""
        if not (scene.is_object_frame or scene.manifest) and _masks_show_scene(seen):
            self.remarks.notes.append(f"{scene.source}: its masks keep the surroundings too, and are not used")
            seen = [replace(one, mask=None, has_alpha=False) for one in seen]
        if all(one.mask or one.has_alpha for one in seen):
            return seen, None

        def load(index: int) -> tuple[Pixels, Scores | None]:
            pixels = seen[index].pixels()
            return pixels, scene.odds(seen[index].sighting.path, pixels) if scene.odds else None

        found = cut_out([one.camera for one in seen], load, aim, partial(self.progress, f"Finding {scene.name}"))
        self.progress(task := f"Masking {scene.name}", 0, len(seen))
        if found is None:
            raise StationError(
                f"{scene.source}: no object is found where its cameras look; "
                f"add photos, less than 20 degrees apart, or {_other_remedy(scene)}"
            )
        masked = []
        for done, (one, mask) in enumerate(zip(seen, found.masks, strict=True), 1):
            if one.mask or one.has_alpha:
                masked.append(one)
            elif mask.any():
                masked.append(replace(one, mask=(path := self.scratch / f"{uuid4().hex}.png")))
                path.write_bytes(encode_png(np.uint8(255) * mask, simulated=False))
            else:
                self.remarks.notes.append(f"{one.sighting.path}: does not show the object, and is passed over")
            self.progress(task, done, len(seen))
        if not masked:
            raise StationError(f"{scene.source}: no photo shows an object that stands out; {_other_remedy(scene)}")
        return masked, found.points

    def _place(self, scene: Scene, seen: list[Seen], aim: Floats, points: Floats | None) -> Floats:
        """world_from_object, with the origin in the middle of the object's box."""
        cameras = [one.camera for one in seen]
        up = up_of(cameras, aim) if self.up is None else self.up
        if self.up is None and scene.z_may_be_up and up[2] > _NEAR_Z:
            up = np.array([0.0, 0, 1])
        place = world_from_object(cameras, aim, up)
        if points is None:
            sample = [seen[index] for index in spread(len(seen), CARVING_VIEWS)]
            moved = [(one, Camera(one.camera.intrinsics, one.camera.camera_from_table @ place)) for one in sample]
            box = box_of(list(in_threads(lambda job: silhouette(job[1], job[0].silhouette()), moved)))
        else:
            box = np.quantile((points - aim) @ place[:3, :3], (0.002, 0.998), axis=0)
        if box is None:
            raise StationError(
                f"{scene.source}: its masks and cameras agree on no solid; masks are white on the object"
            )
        return world_from_object(cameras, aim + place[:3, :3] @ box.mean(axis=0), up)

    def _listed(self, scene: Scene, seen: list[Seen], held: Sequence[Frame]) -> list[Listed]:
        facing = []
        for one in seen:
            origin = one.camera.camera_from_table[:, 3]
            if origin[2] > _LEAST_DEPTH * np.linalg.norm(origin):
                facing.append(one)
            else:
                self.remarks.notes.append(f"{one.sighting.path}: looks past the object, and is passed over")
        if not facing:
            raise StationError(f"{scene.source}: no camera looks at {scene.name}; check the poses' conventions")
        sizes = [magnification(one.camera.camera_from_table, one.camera.intrinsics) for one in facing]
        reference = scene.manifest.pixels_per_mm if scene.manifest else _reference(held, self.unit_mm) or median(sizes)
        if not (self.unit_mm or scene.is_object_frame or scene.manifest or scene.is_ours):
            self.remarks.notes.append(f"{scene.name}: its scale is not known; --unit-mm would give it metric poses")
        return [self._frame(scene, one, 100 * size / reference) for one, size in zip(facing, sizes, strict=True)]

    def _frame(self, scene: Scene, one: Seen, t_z: float) -> Listed:
        note, lens, matrix = one.sighting.note, one.camera.intrinsics, one.camera.camera_from_table
        # A guess is not stored, or it would pass for a measurement from here on.
        camera = [] if note and note.intrinsics == "guessed" else lens.terms.round(9).tolist()
        if camera and (self.unit_mm or (note.scale == "metric" if note else scene.is_object_frame)):
            camera += (matrix * (1, 1, 1, self.unit_mm or 1)).round(8).ravel().tolist()
        return Listed(
            path=one.sighting.path,
            object=scene.name,
            pose=pose_of(matrix, lens, t_z, note.phi_y if note else 0),
            light=note.light if note else DEFAULT_LIGHT,
            mask=one.mask,
            camera=tuple(camera),
            pass_label=note.pass_label if note else "",
        )


def _is_as_exported(seen: list[Seen]) -> bool:
    """Not if the cameras were found again in our export's folder, which leaves its manifest beside another world."""
    misses = [
        abs(
            wrap_signed(
                pose_of(one.camera.camera_from_table, one.camera.intrinsics, 100, note.phi_y).phi_y - note.phi_y
            )
        )
        if one.camera.camera_from_table[2, 3] > 0
        else 180
        for one in seen
        if (note := one.sighting.note)
    ]
    return bool(misses) and median(misses) < _SAME_WORLD_DEG


def shares_photos(held: Sequence[Frame], paths: Sequence[Path]) -> bool:
    """Whether all the stored frames are among these photos, and so would get new poses with them."""
    listed = {hashlib.sha256(read_photo_bytes(path)).hexdigest() for path in paths} if held else set()
    return all(frame.sha256 in listed for frame in held)


def _refuse_to_mix(scene: Scene, paths: Sequence[Path], held: Sequence[Frame]) -> None:
    if not shares_photos(held, paths):
        raise StationError(
            f"{scene.name}: has other frames already, and {scene.source} does not share their axes; "
            "give another name with --object, or remove that object first"
        )


def _other_remedy(scene: Scene) -> str:
    return "keep the object whole, large, central and clear of other things" if scene.is_ours else "supply masks"


def _masks_show_scene(seen: list[Seen]) -> bool:
    """In these formats a mask may only blank out a passer-by or a lens's rim."""
    masked = [one for one in seen if one.mask or one.has_alpha]
    masks = (masked[index].silhouette() > 127 for index in spread(len(masked), 9))
    return bool(masked) and median(float(mask.mean()) for mask in masks) > 0.7


def _reference(held: Sequence[Frame], unit_mm: float | None) -> float | None:
    """Pixels a unit at which the object's metric frames have a `t_z` of 100."""
    for frame in held:
        if frame.intrinsics and frame.camera_from_object:
            pixels_per_mm = magnification(np.array(frame.camera_from_object), frame.intrinsics) * 100 / frame.pose.t_z
            return pixels_per_mm * (unit_mm or 1)
    return None
