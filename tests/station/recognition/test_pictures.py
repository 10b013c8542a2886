import pytest
from PIL import Image

from station import StationError
from station.recognition.pictures import save_jpeg


def test_a_picture_that_the_disk_cuts_short_is_an_error_and_leaves_no_file(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(StationError, match=r"a\.jpg.*make room"):
            save_jpeg(Image.effect_noise((100, 100), 60), tmp_path / "a.jpg")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []


def test_a_picture_too_long_for_a_jpeg_is_shrunk(tmp_path):
    save_jpeg(Image.new("RGB", (70_000, 8)), tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as picture:
        assert picture.width > 60_000
