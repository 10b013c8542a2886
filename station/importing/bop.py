"""BOP scenes: each annotation is a sighting of its object, in the axes of that object's model."""

from pathlib import Path

from station.importing.sightings import (
    Remarks,
    Scene,
    Sighting,
    checked_rigid,
    first_file,
    matrix_terms,
    parsing,
    read_json,
)
from station.workspace.manifest import read_manifest

LEAST_VISIBLE = 0.9
_POSES = "scene_gt.json"


def read_bop(folder: Path, remarks: Remarks) -> list[Scene]:
    """`folder` is a scene, a split or a whole data set. Nothing if it is none of them."""
    scenes: dict[str, Scene] = {}
    hidden = 0
    for table in sorted(table for depth in ("", "[!.]*/", "[!.]*/*/") for table in folder.glob(depth + _POSES)):
        hidden += _read_scene(table, scenes)
    if hidden:
        remarks.notes.append(
            f"{folder}: {hidden:,} annotations show under {LEAST_VISIBLE:.0%} of their object, and are passed over"
        )
    return list(scenes.values())


def _read_scene(table: Path, scenes: dict[str, Scene]) -> int:
    """Returns how many annotations are too hidden to learn from."""
    folder, hidden = table.parent, 0
    poses, cameras, manifest = read_json(table), read_json(folder / "scene_camera.json"), read_manifest(folder)
    infos = read_json(path) if (path := folder / "scene_gt_info.json").exists() else None
    with parsing(folder, "a BOP scene"):
        for key, annotations in poses.items():
            stem = f"{int(key):06}"
            files = [folder / kind / f"{stem}.{suffix}" for kind in ("rgb", "gray") for suffix in ("png", "jpg", "tif")]
            photo, terms = first_file(*files) or files[0], matrix_terms(cameras[key]["cam_K"])
            for index, annotation in enumerate(annotations):
                name = manifest.object if manifest else f"obj_{int(annotation['obj_id']):06}"
                scene = scenes.setdefault(name, Scene(table, name, is_object_frame=True, manifest=manifest))
                if infos and infos[key][index]["visib_fract"] < LEAST_VISIBLE:
                    hidden += 1
                    continue
                pose = checked_rigid(annotation["cam_R_m2c"], annotation["cam_t_m2c"])
                mask = first_file(*(folder / kind / f"{stem}_{index:06}.png" for kind in ("mask_visib", "mask")))
                note = manifest.images.get(photo.name) if manifest else None
                scene.sightings.append(Sighting(photo, terms, None, pose, mask, note))
    return hidden
