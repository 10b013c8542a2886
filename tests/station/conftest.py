import cv2
import pytest

import station.videos  # noqa: F401 (quietens FFmpeg, which must happen before its first use)


@pytest.fixture(scope="session")
def write_video():
    """RGB frames as MPEG-4, which every build of OpenCV can write."""

    def write(path, frames, fps=10):
        plain = path.with_name(f"being-written{path.suffix}")
        writer = cv2.VideoWriter(
            str(plain), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), fps, frames[0].shape[1::-1]
        )
        for frame in frames:
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        writer.release()
        return plain.replace(path)

    return write
