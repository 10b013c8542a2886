"""Train on half of each class of textures, and classify the rest.

    python benchmarks/texture.py NEU_FOLDER [--photos FOLDER] [--splits 5] [--keep DIR]

The first half by name trains the model that is stored, timed and mapped. The random halves, and the models that
lack a class, reuse each image's features, which for images of one tile are those that the commands compute.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from station import Station
from station.photos import find_photos, read_photo
from station.progress import silent
from station.texture.examples import Example, Examples, read_into, survey
from station.texture.features import describer
from station.texture.judging import Measured
from station.texture.model import Model
from station.texture.training import learn
from station.workspace.textures import texture_path


def described(station: Station, folder: Path, method: str) -> Examples:
    classes, examples = survey(folder, None)
    describe = describer(station.workspace, method)
    read_into(examples, classes, describe, bits=None, varied=method != "paper", progress=silent)
    return examples


def halves(examples: Examples, rng: np.random.Generator | None) -> tuple[list[Example], list[Example]]:
    train, test = [], []
    for name in dict.fromkeys(image.name for image in examples.images):
        own = [image for image in examples.images if image.name == name]
        order = rng.permutation(len(own)) if rng else np.arange(len(own))
        train += [own[each] for each in sorted(order[: len(own) // 2])]
        test += [own[each] for each in sorted(order[len(own) // 2 :])]
    return train, test


def trained(examples: Examples, images: list[Example], method: str):
    return learn(replace(examples, images=images), list(dict.fromkeys(image.name for image in images)), method)


def answers(model: Model, images: list[Example]) -> list[tuple[str | None, float]]:
    rulings = (model.judge.image(Measured(*model.gaussians.measure(image.features[:, 0]))) for image in images)
    return [(model.names[each.label] if each.familiar else None, each.confidence) for each in rulings]


def score(found: list[tuple[str | None, float]], images: list[Example]) -> str:
    right = np.array([name == image.name for (name, _), image in zip(found, images, strict=True)])
    named = np.array([name is not None for name, _ in found])
    sure = np.array([confidence for _, confidence in found])[named]
    return (
        f"{100 * right.mean():.1f} % ({(named & ~right).sum()} wrong, {(~named).sum()} rejected); of those named, "
        f"{100 * right[named].mean():.1f} % right at a mean confidence of {100 * sure.mean():.1f} %"
    )


def strangers(classifier, side: int, photos: Path | None) -> None:
    rng = np.random.default_rng(0)
    noise = [rng.normal(mean, sigma, (side, side)) for mean in (80, 128, 180) for sigma in (2, 5, 15, 40, 80)]
    kinds = {
        "blank": [np.full((side, side), level, np.uint8) for level in range(0, 256, 17)],
        "noise": [each.clip(0, 255).astype(np.uint8) for each in noise],
    }
    if photos:
        files = find_photos([photos])[-40:]
        kinds |= {"photos": files, "photos in grey": [read_photo(file).pixels[..., 1] for file in files]}
    for kind, images in kinds.items():
        print(f"  {kind}: {sum(classifier.classify(image).name is None for image in images)} of {len(images)} rejected")


def mosaic(classifier, test: list[Example], block: int, folder: Path) -> None:
    """8 x 8 test images, in blocks of a class, cut off the grid and stored as 12 bits in a TIFF."""
    rng = np.random.default_rng(block)
    labels = rng.integers(len(classifier.names), size=(8 // block,) * 2).repeat(block, 0).repeat(block, 1)
    files = [[image.file for image in test if image.name == name] for name in classifier.names]
    pixels = np.block([[read_photo(rng.choice(files[label])).pixels[..., 1] for label in row] for row in labels])
    side = len(pixels) // 8
    truth, pixels = (each[side // 3 :, side // 5 :] for each in (labels.repeat(side, 0).repeat(side, 1), pixels))
    deep = pixels.astype(np.uint16) * 16 + rng.integers(16, size=pixels.shape, dtype=np.uint16)
    Image.fromarray(deep).save(file := folder / f"mosaic{block}.tif", compression="tiff_lzw")
    start = time.process_time()
    cells = classifier.classify(file, draw=file.with_suffix(".jpg")).map.cells
    spent = time.process_time() - start
    found = np.asarray(Image.fromarray(cells.astype(np.int32)).resize(truth.shape[::-1], Image.Resampling.NEAREST))
    print(
        f"  map, regions of {block * side} px: {100 * (found == truth).mean():.1f} % of the area right, "
        f"{100 * (found < 0).mean():.1f} % of no class; {spent / truth.size * 1e6:.1f} CPU s a megapixel"
    )


def measure(station: Station, examples: Examples, method: str, splits: int, photos: Path | None) -> None:
    train, test = halves(examples, None)
    model, report = trained(examples, train, method)
    model.save(texture_path(station.workspace, method))
    classifier = station.texture_classifier(method=method)
    start = time.process_time()
    found = [(each.name, each.confidence) for each in map(classifier.classify, (image.file for image in test))]
    rate = len(test) / (time.process_time() - start)
    print(f"{method}: {100 * report.accuracy:.1f} % cross-validated in the first half; {rate:.0f} images a CPU second")
    print(f"  second half: {score(found, test)}")
    for seed in range(splits):
        some, others = halves(examples, np.random.default_rng(seed))
        print(f"  random half {seed}: {score(answers(trained(examples, some, method)[0], others), others)}")
    for name in model.names:
        without = trained(examples, [image for image in train if image.name != name], method)[0]
        unnamed = [each is None for each, _ in answers(without, [image for image in test if image.name == name])]
        print(f"  {name} left out of training: {100 * np.mean(unnamed):.0f} % rejected")
    strangers(classifier, len(read_photo(test[0].file).pixels), photos)
    for block in (2, 1):
        mosaic(classifier, test, block, texture_path(station.workspace, method).parents[2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="A subfolder for each class, of square images of one size")
    parser.add_argument("--photos", type=Path, help="Ordinary photos, which should be rejected")
    parser.add_argument("--splits", type=int, default=5, help="Random halves")
    parser.add_argument("--keep", type=Path, help="A folder for the workspaces and the maps")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for method in ("learned", "paper"):
            station = Station((options.keep or Path(scratch)) / method)
            measure(station, described(station, options.folder, method), method, options.splits, options.photos)


if __name__ == "__main__":
    main()
