import io
import os
import struct
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from station import photos
from station.errors import StationError
from station.importing import import_folder
from station.photos import as_pixels, decode_photo, encode_png, find_photos, read_photo
from station.workspace.store import Workspace

COLOURS = np.array([[[200, 40, 40], [40, 200, 40]], [[40, 40, 200], [128, 128, 128]]], np.uint8)
PICTURE = COLOURS.repeat(32, 0).repeat(48, 1)
NOISE = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)


def saved(pixels, kind, mode=None, **options):
    image, file = Image.fromarray(pixels), io.BytesIO()
    if kind == "HEIF":
        pillow_heif.from_pillow(image).save(file, **options)
    else:
        (image.convert(mode, palette=Image.Palette.ADAPTIVE) if mode else image).save(file, kind, **options)
    return file.getvalue()


def assert_shows_the_picture(photo):
    assert (photo.pixels.shape, photo.pixels.dtype, photo.alpha) == (PICTURE.shape, np.uint8, None)
    np.testing.assert_allclose(photo.pixels[16::32, 24::48].astype(int), COLOURS, atol=6)


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [("JPEG", None, {"progressive": True}), ("JPEG", "CMYK", {}), ("PNG", "P", {}), ("PNG", "RGBA", {})]
    + [(kind, None, {}) for kind in ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM", "HEIF")],
)
def test_every_format_gives_the_same_pixels_whatever_its_name(tmp_path, kind, mode, options):
    (tmp_path / "Tasse grün.JPG").write_bytes(saved(PICTURE, kind, mode, **options))
    assert_shows_the_picture(read_photo(tmp_path / "Tasse grün.JPG"))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(kind, orientation):
    turned = PICTURE.swapaxes(0, 1)
    stored = [PICTURE, PICTURE[:, ::-1], PICTURE[::-1, ::-1], PICTURE[::-1]]
    stored += [turned, turned[::-1], turned[::-1, ::-1], turned[:, ::-1]]
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_shows_the_picture(decode_photo(saved(stored[orientation - 1].copy(), kind, exif=exif.tobytes()), "x"))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("shape", [(4, 4), (4, 4, 3)])
def test_sixteen_bits_are_scaled_not_clipped(suffix, shape):
    data = cv2.imencode(suffix, np.full(shape, 100 * 257, np.uint16))[1].tobytes()
    assert decode_photo(data, "x").pixels.tolist() == np.full((4, 4, 3), 100).tolist()


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_colour_under_transparency_is_hidden(mode):
    photo = decode_photo(saved(np.array([[[90, 90, 90, 255], [200, 200, 200, 0]]], np.uint8), "PNG", mode), "x")
    assert photo.pixels.tolist() == [[[90, 90, 90], [0, 0, 0]]]
    assert photo.alpha.tolist() == [[255, 0]]


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    assert_shows_the_picture(decode_photo(saved(PICTURE[..., ::-1].copy(), "PNG", icc_profile=swapped), "x"))
    assert_shows_the_picture(decode_photo(saved(PICTURE, "PNG", icc_profile=b"nonsense"), "x"))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM", "HEIF"])
def test_a_truncated_file_is_an_error(kind):
    data = saved(NOISE, kind)
    with pytest.raises(StationError, match=r"^half: .*copy it again"):
        decode_photo(data[: len(data) // 2], "half")


def test_a_jpeg_whose_end_was_never_written_is_an_error_but_padding_is_not():
    data = saved(NOISE, "JPEG", comment=b"\xff\xd9 ends a thumbnail too")
    assert decode_photo(data + bytes(99), "x").pixels.shape == NOISE.shape
    with pytest.raises(StationError, match="cut short"):
        decode_photo(data[: len(data) // 2] + bytes(len(data)), "x")


def test_a_colour_profile_given_by_number_is_applied():
    p3 = np.full((32, 32, 3), (184, 56, 49), np.uint8)  # sRGB's (200, 40, 40)
    data = saved(p3, "HEIF", quality=100, save_nclx_profile=True, color_primaries=12, transfer_characteristics=13)
    np.testing.assert_allclose(decode_photo(data, "x").pixels[16, 16].astype(int), COLOURS[0, 0], atol=4)


def test_a_deep_tiff_whose_white_is_zero():
    image = Image.fromarray(np.full((4, 4), 55 * 257, np.uint16))
    image.save(file := io.BytesIO(), "TIFF", tiffinfo={262: 0})
    assert (decode_photo(file.getvalue(), "x").pixels == 200).all()


def test_a_twelve_bit_tiff_spans_black_to_white():
    data = saved(np.array([[0xFFFF, 0xFFFF]], np.uint16), "TIFF")
    data = data.replace(struct.pack("<HHIH", 258, 3, 1, 16), struct.pack("<HHIH", 258, 3, 1, 12))
    assert (decode_photo(data, "x").pixels == 255).all()


def test_a_large_file_is_judged_by_its_header_and_then_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(photos.reading, "_LARGE_BYTES", 10)
    (tmp_path / "a.png").write_bytes(data := saved(PICTURE, "PNG"))
    (tmp_path / "b.png").write_bytes(b"PK an archive")
    assert photos.read_photo_bytes(tmp_path / "a.png") == data
    with pytest.raises(StationError, match="not a readable"):
        photos.read_photo_bytes(tmp_path / "b.png")


def test_broken_exif_data_is_ignored():
    assert_shows_the_picture(decode_photo(saved(PICTURE, "PNG", exif=b"Exif\0\0 not a directory"), "x"))


@pytest.mark.filterwarnings("ignore:::PIL")
@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(["JPEG", "PNG", "TIFF", "BMP", "PPM"]), st.integers(0, 150), st.integers(1, 255))
def test_a_damaged_header_never_crashes(kind, place, change):
    data = bytearray(saved(NOISE[:16, :16], kind))
    data[place] ^= change
    try:
        assert decode_photo(bytes(data), "x").pixels.shape[2] == 3
    except StationError as error:
        assert str(error).startswith("x: ")


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = bytearray(saved(PICTURE, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(StationError, match="over 250 million pixels"):
        decode_photo(bytes(data), "x")


def test_missing_and_empty_files_are_named(tmp_path):
    with pytest.raises(StationError, match=r"gone\.jpg: No such file"):
        read_photo(tmp_path / "gone.jpg")
    with pytest.raises(StationError, match="x: the file is empty"):
        decode_photo(b"", "x")


@pytest.mark.parametrize("simulated", [False, True])
def test_our_png_is_lossless_and_keeps_the_mark(simulated):
    photo = decode_photo(encode_png(NOISE, simulated=simulated), "x")
    assert np.array_equal(photo.pixels, NOISE)
    assert photo.simulated is simulated


def test_arrays_of_every_usual_kind():
    opaque = np.dstack([NOISE, np.full(NOISE.shape[:2], 255, np.uint8)])
    for array in (NOISE, NOISE.astype(np.uint16) * 257, NOISE / np.float32(255), opaque):
        assert np.array_equal(as_pixels(array), NOISE)
    assert np.array_equal(as_pixels(NOISE[..., 0]), NOISE[..., [0, 0, 0]])


@pytest.mark.parametrize(
    "array", [NOISE.astype(int), NOISE * 1.0, NOISE * np.nan, NOISE.transpose(2, 0, 1), NOISE[:0], NOISE[0, 0]]
)
def test_other_arrays_are_refused(array):
    with pytest.raises(StationError, match=r"^the array: "):
        as_pixels(array)


def test_folders_expand_in_natural_order_without_litter(tmp_path):
    wanted = ["2.JPG", "10.jpg", "sub/1.heic"]
    litter = [".DS_Store", "._2.JPG", "Thumbs.db", "notes.txt", ".cache/3.png", "__MACOSX/4.png", "$RECYCLE.BIN/5.png"]
    for name in [*wanted, *litter]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    first, *rest = find_photos(["./as given.txt", tmp_path])
    assert first == "./as given.txt"
    assert [Path(path).relative_to(tmp_path).as_posix() for path in rest] == wanted
    assert find_photos([tmp_path], suffixes={".txt"}) == [str(tmp_path / "notes.txt")]


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_an_unreadable_folder_or_a_looping_link_is_one_item_of_its_batch(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):
        if str(folder).endswith("locked"):
            raise PermissionError(13, "Permission denied", folder)
        return real(folder)

    (tmp_path / "locked").mkdir()
    (tmp_path / "loop.png").symlink_to("loop.png")
    (tmp_path / "z.png").touch()
    monkeypatch.setattr(os, "scandir", scandir)
    assert [Path(path).name for path in find_photos([tmp_path])] == ["locked", "loop.png", "z.png"]
    result = import_folder(Workspace(tmp_path / ".lab"), tmp_path, pattern="{object}_{phi_y}.png")
    assert any("locked: this folder" in line for line in result.problems)
