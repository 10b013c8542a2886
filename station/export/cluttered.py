"""Synthetic scenes in COCO's format, to train a detector on: the ones that our own recogniser learns from."""

import io
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from station.export.coco import Annotations, instance
from station.export.writing import write
from station.learned.album import Album
from station.learned.clutter import surface, thing
from station.learned.scenes import Stage
from station.photos import mark_simulated
from station.progress import Progress

SIDE_PX = 320
_COMPANIONS = 200


def write_scenes(folder: Path, albums: Iterable[tuple[str, Album]], count: int, seed: int, progress: Progress) -> int:
    """`count` for each object. Returns how many there are in all."""
    content = Annotations()
    for name, album in albums:
        category, rng = content.add_category(name), np.random.default_rng([seed, zlib.crc32(name.encode())])
        # Generated companions, since the stage does not say where it puts them, and real ones would lack their labels.
        companions = [thing(rng, surface(rng, SIDE_PX // 3)) for _ in range(min(count, _COMPANIONS))]
        stage = Stage(album, companions, [], rng, side=SIDE_PX)
        for done in range(1, count + 1):
            scene, file = stage.scene(), f"{len(content.images) + 1:06}.jpg"
            Image.fromarray(scene.pixels).save(data := io.BytesIO(), "JPEG", quality=95)
            write(folder / "images" / file, mark_simulated(data.getvalue()))
            regions = (scene.owners == index for index in range(len(scene.instances)))
            instances = [instance(region, category) for region in regions if region.any()]
            content.add_image({"file_name": file, "width": SIDE_PX, "height": SIDE_PX}, instances)
            progress(f"Making scenes of {name}", done, count)
    content.write(folder, "Synthetic scenes: masked frames pasted into generated clutter", [])
    return len(content.images)
