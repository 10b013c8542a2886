import asyncio
import base64
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from station import Station
from station.service import pictures, views
from station.service.limits import Refusal
from station.service.views import Gallery
from station.views.posed import posed_views
from station.workspace.store import Workspace

RING = [(20, phi_y) for phi_y in range(0, 360, 45)]


@pytest.fixture
def gallery_of(monkeypatch):
    monkeypatch.setattr(views, "_WAIT_S", 120)
    galleries = []
    yield lambda workspace: galleries.append(Gallery(workspace)) or galleries[-1]
    for gallery in galleries:
        gallery.close()


def shown(gallery, name):
    """RGBA pixels by elevation and angle."""
    each = json.loads(asyncio.run(gallery.spin(name)))
    files = {(view["elevation"], view["angle"]): base64.b64decode(view["source"].split(",")[1]) for view in each}
    assert len(files) == len(each)
    return {angles: np.asarray(Image.open(io.BytesIO(file))) for angles, file in files.items()}


def test_views_have_one_light_and_never_make_masks(write_frames, gallery_of, tmp_path):
    frames = write_frames(tmp_path / "frames", ["cup"], RING)
    (station := Station(tmp_path / "lab")).import_folder(frames)
    [held], gallery = station.workspace.passes("cup"), gallery_of(station.workspace)
    with pytest.raises(Refusal, match="no view"):
        shown(gallery, "cup")
    assert not (held.folder / "layers").exists()

    masked = posed_views([(held, held.frames())])
    darkest_bright = min(np.mean(view.load()[0][view.load()[1] > 0]) for view in masked if view.frame.light == "0")
    seen = shown(gallery, "cup")
    assert sorted(seen) == RING
    assert min(each[each[..., 3] > 250, :3].mean() for each in seen.values()) > 0.9 * darkest_bright

    # A capture that is under way writes to a journal all the time, which is no reason to begin again.
    made = asyncio.run(gallery.spin("cup"))
    with (held.folder / "journal.jsonl").open("a") as journal:
        journal.write("\n")
    assert asyncio.run(gallery.spin("cup")) is made

    (layer := held.folder / "layers" / "masks.npz").write_bytes(b"stale")
    with pytest.raises(Refusal, match="no view"):
        asyncio.run(gallery.portrait("cup"))
    assert layer.read_bytes() == b"stale"


def test_large_frames_give_one_smooth_turn(trained, gallery_of, monkeypatch):
    monkeypatch.setattr(pictures, "_DECODED_PIXELS", 1)
    assert sorted(shown(gallery_of(trained.workspace), "cup")) == [(12, angle) for angle in range(0, 360, 12)]


def test_a_model_without_frames_shows_its_own_pictures(learned, gallery_of, tmp_path):
    (shelf := tmp_path / "models" / "learned").mkdir(parents=True)
    shutil.copy(learned.workspace.root / "models" / "learned" / "duck.npz", shelf)
    gallery = gallery_of(Workspace(tmp_path))
    small, sharp = shown(gallery, "duck"), shown(gallery_of(learned.workspace), "duck")
    assert small.keys() == sharp.keys()

    def glance(pixels):
        image = Image.fromarray(pixels)
        return np.asarray(image.crop(image.getchannel("A").getbbox()).resize((12, 12)).convert("RGBa"), float)

    assert max(np.abs(glance(small[angles]) - glance(sharp[angles])).mean() for angles in small) < 20
    assert Image.open(io.BytesIO(asyncio.run(gallery.portrait("duck")))).mode == "RGBA"
