import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from station.errors import StationError
from station.photos import Depth, as_pixels, read_photo

RNG = np.random.default_rng(0)
COLOUR = RNG.integers(0, 256, (32, 48, 3), np.uint8)
GREY = COLOUR[..., :1]


def measured(pixels, bits):
    """As a camera of that depth sees it, with something in every bit."""
    step = 1 << (bits - 8)
    return pixels.astype(np.uint16) * step + np.random.default_rng(0).integers(step, size=pixels.shape, dtype=np.uint16)


def tiff(samples, *, order="<", planar=False, tiled=False, big=False, **more):
    """Deflated, in two strips or six tiles a plane. Neither Pillow nor OpenCV writes all of these."""
    height, width, count = samples.shape
    across = 16 if tiled else width
    planes = np.split(samples, count, axis=2) if planar else [samples]
    corners = [(top, left) for top in range(0, height, 16) for left in range(0, width, across)]
    parts = [plane[top : top + 16, left : left + across] for plane in planes for top, left in corners]
    parts = [zlib.compress(part.astype(f"{order}u2").tobytes()) for part in parts]
    starts, lengths = np.cumsum([16, *map(len, parts)])[:-1].tolist(), [*map(len, parts)]
    tags = {256: [width], 257: [height], 258: [16] * count, 259: [8], 262: [1 + (count > 1)], 277: [count]}
    tags |= {322: [16], 323: [16], 324: starts, 325: lengths} if tiled else {273: starts, 278: [16], 279: lengths}
    tags |= {284: [1 + planar]} | {int(key[1:]): [value] for key, value in more.items()}
    word, body, entries = "Q" if big else "I", b"".join(parts), b""
    for tag, values in sorted(tags.items()):
        data = struct.pack(f"{order}{len(values)}I", *values)
        if len(data) > struct.calcsize(word):
            data, body = struct.pack(order + word, 16 + len(body)), body + data
        entries += struct.pack(f"{order}HH{word}", tag, 4, len(values)) + data.ljust(struct.calcsize(word), b"\0")
    head = struct.pack(f"{order}HHHQ" if big else f"{order}HI", *((43, 8, 0) if big else (42,)), 16 + len(body))
    directory = struct.pack(order + ("Q" if big else "H"), len(tags)) + entries + bytes(8)
    return ((b"II" if order == "<" else b"MM") + head).ljust(16, b"\0") + body + directory


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("depths") / "Gefüge.tif"

    def read(data, **depth):
        path.write_bytes(data)
        return read_photo(path, depth=Depth(**depth))

    return read


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("suffix", [".tif", ".png"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_a_camera_of_any_depth_fills_the_range(read, pixels, suffix, bits):
    photo = read(cv2.imencode(suffix, measured(pixels, bits)[..., ::-1])[1].tobytes())
    assert (photo.pixels.shape, photo.guessed_bits) == (COLOUR.shape, bits)
    assert (photo.pixels == pixels).all()


@pytest.mark.parametrize(
    "layout", [{}, {"order": ">"}, {"big": True}, {"tiled": True}, {"tiled": True, "order": ">"}], ids=str
)
@pytest.mark.parametrize(("pixels", "planar"), [(GREY, False), (COLOUR, False), (COLOUR, True)])
def test_every_layout_is_read_upright(read, pixels, planar, layout):
    photo = read(tiff(measured(pixels, 12), planar=planar, t274=6, **layout))
    assert (photo.pixels == np.rot90(pixels, -1)).all()


@pytest.mark.parametrize("brightest", [20, 60, 255])
@pytest.mark.parametrize("factor", [257, 256, 64, 16, 4095 / 255, 4, 1023 / 255, 1])
def test_a_copy_of_eight_bits_gives_them_back_however_dark(read, brightest, factor):
    pixels = (COLOUR % np.uint16(brightest + 1)).astype(np.uint8)
    deep = np.rint(pixels * float(factor)).astype(np.uint16)
    assert np.array_equal(read(tiff(deep), usual=12).pixels, pixels)
    assert np.array_equal(as_pixels(deep, depth=Depth()), pixels)


def test_a_dark_image_stays_dark_if_anything_tells_its_depth(read):
    deep = measured(dark := GREY // 5, 12)
    for photo in (read(tiff(deep), usual=12), read(tiff(deep), bits=12), read(tiff(deep, t281=4095))):
        assert (photo.pixels == dark).all()
    assert (read(tiff(deep << 4)).pixels == dark).all()
    with pytest.raises(StationError, match="more than 9 bits hold"):
        read(tiff(deep), bits=9)


def test_a_white_scale_bar_does_not_darken_the_rest(read):
    deep = measured(GREY, 12)
    deep[0] = 0xFFFF
    pixels = read(tiff(deep)).pixels
    assert (pixels[0] == 255).all() and (pixels[1:] == GREY[1:]).all()


def test_white_can_be_zero(read):
    assert (read(tiff(measured(GREY, 12), t262=0)).pixels == 255 - GREY).all()


def test_pages_are_counted_and_the_rig_s_frames_are_not_stretched(tmp_path):
    first, second = (Image.fromarray(measured(each[..., 0], 12)) for each in (GREY, ~GREY))
    first.save(path := tmp_path / "stack.tif", save_all=True, append_images=[second], compression="tiff_lzw")
    photo = read_photo(path, depth=Depth())
    assert photo.pages == 2 and (photo.pixels == GREY).all()
    assert (read_photo(path).pixels == GREY >> 4).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".pnm"])
def test_a_depth_changes_nothing_in_an_ordinary_photo(tmp_path, suffix):
    (path := tmp_path / "x").write_bytes(cv2.imencode(suffix, COLOUR)[1].tobytes())
    assert np.array_equal(read_photo(path, depth=Depth()).pixels, read_photo(path).pixels)


@pytest.mark.parametrize("planar", [False, True])
def test_damaged_samples_are_an_error(read, planar):
    data = tiff(measured(COLOUR, 12), planar=planar)
    with pytest.raises(StationError, match="damaged"):
        read(data[:16] + bytes(2000) + data[2016:])


@pytest.mark.filterwarnings("ignore:::PIL")
@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.booleans(), st.booleans(), st.integers(1, 200), st.sampled_from([1, 2, 4, 7, 16]))
def test_a_damaged_directory_never_crashes(read, planar, tiled, place, change):
    data = bytearray(tiff(measured(COLOUR, 12), planar=planar, tiled=tiled))
    data[-place] ^= change
    try:
        assert read(bytes(data)).pixels.shape[2] == 3
    except StationError as error:
        assert "Gefüge.tif: " in str(error)
