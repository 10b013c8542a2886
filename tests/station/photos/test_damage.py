import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from station.errors import StationError
from station.photos import Depth, decode_photo, read_photo

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (128, 160, 3), np.uint8))
END = b"\xff\xd9"
HEADER = {"comment": bytes(600) + END}
JPEGS = {
    "plain": ("JPEG", "RGB", HEADER),
    "progressive": ("JPEG", "RGB", {"progressive": True}),
    "restarts": ("JPEG", "RGB", {"restart_marker_rows": 1}),
    "cmyk": ("JPEG", "CMYK", {}),
    "with a preview": ("MPO", "RGB", {"save_all": True, "append_images": [NOISE.resize((8, 8))], **HEADER}),
}


def saved(kind, mode="RGB", options=None, image=NOISE):
    image.convert(mode).save(file := io.BytesIO(), kind, **options or {})
    return file.getvalue()


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize(
    "damaged",
    [
        pytest.param(lambda data, at: data[:at] + END, id="closed"),
        pytest.param(lambda data, at: data[:at].ljust(len(data), b"\0"), id="zeros"),
        pytest.param(lambda data, at: data[:at].ljust(len(data), b"\0") + END, id="zeros, closed"),
        pytest.param(lambda data, at: data[:at] + data[at + 2048 :], id="gap"),
        pytest.param(lambda data, at: data[:at] + bytes(2048) + data[at + 2048 :], id="hole"),
    ],
)
def test_a_jpeg_that_lost_data_is_an_error(kind, damaged):
    data = saved(*JPEGS[kind])
    with pytest.raises(StationError, match="cut short or damaged"):
        decode_photo(damaged(data, len(data) // 2), "x")


@pytest.mark.parametrize("kind", JPEGS)
@pytest.mark.parametrize("padding", [b"\1\2\3", bytes(3000), b"camera" * 200], ids=len)
def test_what_cameras_put_before_and_after_the_end_marker_is_no_damage(kind, padding):
    data = saved(*JPEGS[kind])
    end = data.index(END, 2000)
    padded = data[:end] + padding + data[end:] + padding
    assert np.array_equal(decode_photo(padded, "x").pixels, decode_photo(data, "x").pixels)


def test_a_flat_backdrop_is_no_hole():
    data = saved("JPEG", options={"optimize": True}, image=Image.new("RGB", (800, 800)))
    assert bytes(2048) in data
    assert not decode_photo(data, "x").pixels.any()


@pytest.mark.parametrize("depth", [None, Depth()])
def test_a_png_that_ends_in_zeros_is_an_error(tmp_path, depth):
    data = saved("PNG")
    (tmp_path / "x").write_bytes(data[:-2000] + bytes(2000))
    with pytest.raises(StationError, match="cut short"):
        read_photo(tmp_path / "x", depth=depth)


def test_a_heic_that_ends_in_zeros_is_an_error_unless_they_are_padding():
    pillow_heif.from_pillow(NOISE).save(file := io.BytesIO())
    assert decode_photo(file.getvalue() + bytes(2000), "x").pixels.shape == (128, 160, 3)
    with pytest.raises(StationError, match="cut short"):
        decode_photo(file.getvalue()[:-2000] + bytes(2000), "x")


@pytest.mark.filterwarnings("ignore:::PIL")
def test_a_tiff_cut_within_its_profile_is_an_error():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    data = saved("TIFF", options={"icc_profile": profile, "compression": "tiff_lzw"})
    assert data.endswith(profile) and decode_photo(data, "x").pixels.shape == (128, 160, 3)
    with pytest.raises(StationError, match="cut short"):
        decode_photo(data[:-100], "x")
