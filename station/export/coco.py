"""COCO instance annotations, with each object's pose and camera as further keys."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from station.export.shots import Shot, Subject
from station.export.writing import for_shots, write_json, write_photo
from station.views.regions import Region

Entry = dict[str, Any]


@dataclass
class Annotations:
    """Every id counts from 1: pycocotools takes an annotation numbered 0 for no match."""

    categories: list[Entry] = field(default_factory=list)
    images: list[Entry] = field(default_factory=list)
    annotations: list[Entry] = field(default_factory=list)

    def add_category(self, name: str) -> int:
        self.categories.append({"id": len(self.categories) + 1, "name": name, "supercategory": "object"})
        return len(self.categories)

    def add_image(self, image: Entry, instances: Iterable[Entry]) -> None:
        self.images.append({"id": len(self.images) + 1, **image})
        for instance in instances:
            self.annotations.append({"id": len(self.annotations) + 1, "image_id": len(self.images), **instance})

    def write(self, folder: Path, description: str, warnings: list[str]) -> None:
        if self.images:
            about = {"info": {"description": description, "warnings": warnings}, "licenses": []}
            write_json(folder / "annotations.json", about | vars(self))


def write_coco(folder: Path, subjects: Iterable[Subject]) -> None:
    content, warnings = Annotations(), []
    for subject in subjects:
        work = partial(_write_image, folder, len(content.images) + 1, content.add_category(subject.name))
        for image, instances in for_shots(subject, work):
            content.add_image(image, instances)
        warnings += subject.warnings()
    content.write(folder, "Frames of single objects", warnings)


def _write_image(folder: Path, first: int, category: int, number: int, shot: Shot) -> tuple[Entry, list[Entry]]:
    pixels, mask = shot.view.load()
    image = {
        "file_name": write_photo(folder / "images" / f"{first + number:06}", shot, pixels),
        "width": shot.lens.width,
        "height": shot.lens.height,
        "light": shot.view.frame.light,
        "intrinsics": asdict(shot.lens),
        "trust": shot.trust.model_dump(),
    }
    camera = {"pose": asdict(shot.view.pose), "camera_from_object": shot.camera_from_object.tolist()}
    return image, [instance(mask > 127, category) | camera] if mask.max() > 127 else []


def instance(region: Region, category: int) -> Entry:
    return {
        "category_id": category,
        "bbox": list(cv2.boundingRect(region.view(np.uint8))),
        "area": int(np.count_nonzero(region)),
        "iscrowd": 0,
        # Run lengths keep a handle's hole, which polygons cannot.
        "segmentation": {"size": list(region.shape), "counts": _run_lengths(region)},
    }


def _run_lengths(region: Region) -> str:
    """Column by column, in COCO's letters: five bits each, and from the fourth run on less the last but one."""
    changes = np.flatnonzero(np.diff(region.ravel(order="F"), prepend=False))
    runs = np.diff(changes, prepend=0, append=region.size)
    letters = []
    for value in np.concatenate([runs[:3], runs[3:] - runs[1:-2]]).tolist():
        more = True
        while more:
            bits, value = value & 31, value >> 5
            more = value != (-1 if bits & 16 else 0)
            letters.append(chr(48 + bits + 32 * more))
    return "".join(letters)
