import struct

import numpy as np
import pytest

from station import videos
from station.errors import StationError
from station.videos import Video, find_videos, is_video

TURNS = {0: (1, 0, 0, 1), 90: (0, 1, -1, 0), 180: (-1, 0, 0, -1), 270: (0, -1, 1, 0)}


def marked(count=30):
    """Red at the top left, and noise below so that the file has some length."""
    frames = np.zeros((count, 64, 96, 3), np.uint8)
    frames[:, :32, :48, 0] = 255
    frames[:, 48:] = np.random.default_rng(0).integers(100, 156, (count, 16, 96, 1))
    return frames


def read(path, every_s=0):
    with Video(path) as video:
        return list(video.frames(every_s))


@pytest.mark.parametrize("degrees", TURNS)
def test_frames_are_upright_rgb(tmp_path, write_video, degrees):
    path = write_video(tmp_path / "vä 花 %d.mp4", marked(2))
    data = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in TURNS[degrees])
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    expected = np.rot90(marked(2)[0], -degrees // 90)
    with Video(path) as video:
        assert video.size == expected.shape[1::-1]
        assert np.abs(next(video.frames()).pixels.astype(int) - expected).mean() < 8


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_frames_are_skipped_by_time_and_can_be_read_again(tmp_path, write_video, suffix):
    with Video(write_video(tmp_path / f"clip{suffix}", marked())) as video:
        assert (video.fps, video.count) == (10, 30)
        assert [frame.number for frame in video.frames(0.75)] == [0, 8, 15, 23]
        assert [frame.time_s for frame in video.frames()] == pytest.approx(np.arange(30) / 10)
        with pytest.raises(StationError, match="0 or more"):
            next(video.frames(float("nan")))


def test_times_follow_a_varying_rate(tmp_path, write_video):
    path = write_video(tmp_path / "clip.mkv", marked(3))
    # The third block: track 1, at 200 ms, not a key frame. It moves to 250 ms.
    data = path.read_bytes()
    assert data.count(b"\x81\x00\xc8\x00") == 1
    path.write_bytes(data.replace(b"\x81\x00\xc8\x00", b"\x81\x00\xfa\x00"))
    assert [frame.time_s for frame in read(path)] == pytest.approx([0, 0.1, 0.25])


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
@pytest.mark.parametrize("filled", [False, True])
def test_half_a_file_is_one_line_and_no_chatter(tmp_path, write_video, capfd, suffix, filled):
    path = write_video(tmp_path / f"clip{suffix}", marked())
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data) * filled, b"\0"))
    with pytest.raises(StationError, match=r"^[^\n]*clip[^\n]*copy it again[^\n]*$"):
        read(path)
    assert capfd.readouterr() == ("", "")


def test_a_path_is_one_local_file(tmp_path, write_video):
    write_video(tmp_path / "1.mp4", marked(2))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile 1.mp4\n")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder.mp4").mkdir()
    causes = {"list.mp4": "not an MP4", "empty.mp4": "empty", "%d.mp4": "check the path", "folder.mp4": "not a file"}
    for name, cause in causes.items():
        with pytest.raises(StationError, match=cause):
            Video(tmp_path / name)
    with pytest.raises(StationError, match="check the path"):
        Video(f"file:{tmp_path / '1.mp4'}")
    assert [is_video(tmp_path / name) for name in ("A.MOV", "a.jpg", "folder.mp4")] == [True, False, False]


@pytest.mark.parametrize(("limit", "remedy"), [("MAX_PIXELS", "scale it down"), ("MAX_HOURS", "split it")])
def test_limits_are_refused_on_opening(tmp_path, write_video, monkeypatch, limit, remedy):
    monkeypatch.setattr(videos, limit, 0)
    with pytest.raises(StationError, match=remedy):
        Video(write_video(tmp_path / "clip.mp4", marked(2)))


def test_videos_are_found_at_any_depth_but_not_hidden_ones(tmp_path):
    for name in ("b.MP4", "._b.MP4", "a.jpg", "deep/c.mkv", ".hidden/d.mov"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_videos(tmp_path) == [str(tmp_path / "b.MP4"), str(tmp_path / "deep" / "c.mkv")]
