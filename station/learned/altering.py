"""Random changes of colour, light and camera, so that training does not learn the station's own."""

import cv2
import numpy as np

from station.calibration.symmetry import about
from station.learned.clutter import noise
from station.photos import Pixels


def disguised(rng: np.random.Generator, cutout: Pixels) -> Pixels | None:
    """None if the object is too grey to be told from itself."""
    hues = np.eye(4)
    hues[:3, :3] = about((1, 1, 1), rng.choice([-1, 1]) * 30 * np.exp(rng.uniform(0, 1.8)))
    changed = cv2.transform(cutout[:, ::-1], hues)
    seen = changed[..., 3] > 127
    if np.abs(changed[seen].astype(np.int16) - cutout[:, ::-1][seen]).mean() < 12:
        return None
    side = len(cutout)
    moves = np.dstack([noise(rng, side, 4), noise(rng, side, 4)]) * 0.04 * side
    across, down = (np.indices((side, side))[::-1] + moves.transpose(2, 0, 1)).astype(np.float32)
    return np.asarray(cv2.remap(np.ascontiguousarray(changed), across, down, cv2.INTER_LINEAR), np.uint8)


def relit(rng: np.random.Generator, cutout: Pixels) -> Pixels:
    side = len(cutout)
    gain = np.exp(rng.normal(0.05, 0.15) + rng.uniform(0, 0.2) * noise(rng, side, rng.uniform(2, 5)))
    tint = np.exp(rng.normal(0, 0.03, 3)).tolist()
    lit = cv2.multiply(
        cutout, cv2.merge([gain * tint[0], gain * tint[1], gain * tint[2], np.ones_like(gain)]), dtype=cv2.CV_8U
    )
    if rng.random() < 0.25:
        glare = (rng.uniform(40, 200) * (noise(rng, side, rng.uniform(4, 14)) - 1.2)).clip(0, 255).astype(np.uint8)
        lit = cv2.add(lit, cv2.merge([glare, glare, glare, np.zeros_like(glare)]))
    return np.asarray(lit, np.uint8)


def photographed(rng: np.random.Generator, pixels: Pixels) -> Pixels:
    """With another camera's exposure, white balance, contrast, saturation, focus, noise and compression."""
    temper = rng.uniform(0.1, 1.3)
    levels = np.linspace(0, 1, 256)[:, None] * np.exp(temper * (rng.normal(0.12, 0.33) + rng.normal(0, 0.08, 3)))
    levels = 0.4 + (levels ** np.exp(temper * rng.normal(0, 0.2)) - 0.4) * np.exp(temper * rng.normal(0.15, 0.28))
    saturation = np.exp(temper * rng.normal(0.05, 0.33))
    photo = cv2.transform(pixels, saturation * np.eye(3) + (1 - saturation) / 3)
    photo = cv2.LUT(photo, (255 * levels.clip(0, 1)).astype(np.uint8)[:, None])
    soft, sharpness = cv2.GaussianBlur(photo, (0, 0), rng.uniform(0.5, 1.5)), rng.choice([0, 0.5, 1, 1, 1.8])
    grain = np.asarray(rng.standard_normal(photo.shape, np.float32) * float(np.exp(rng.uniform(-0.5, 1.9))))
    photo = cv2.add(cv2.addWeighted(photo, sharpness, soft, 1 - sharpness, 0), grain, dtype=cv2.CV_8U)
    if rng.random() < 0.5:
        # OpenCV takes the first channel for blue.
        packed = cv2.imencode(".jpg", photo[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))])[1]
        photo = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))[..., ::-1]
    return np.asarray(photo, np.uint8)
