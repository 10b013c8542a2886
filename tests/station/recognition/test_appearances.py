import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from station import Answer, Found, Pose
from station.cli.app import app
from station.recognition.appearances import picture_names, recognize_video


class Scripted:
    """Gives each frame in turn its cups."""

    def __init__(self, confidences, name="cup"):
        self._confidences, self._name = iter(confidences), name

    def answer(self, pixels, name):
        objects = [
            Found(name=self._name, confidence=each, box=(0, 0, 4, 4), pose=Pose(), outline=())
            for each in np.atleast_1d(next(self._confidences)).tolist()
            if each
        ]
        return Answer(file=name, objects=tuple(objects))


@pytest.mark.parametrize(
    ("confidences", "expected"),
    [
        ([0.6, 0.8, 0, 0, 0.7, 0, 0, 0], [(0, 2.25, 0.8, 0.5)]),
        ([0.6, 0.8, 0, 0.1, 0, 0.7, 0.6, 0.6], [(0, 0.75, 0.8, 0.5), (2.25, 4, 0.7, 2.5)]),
        ([0, 0.7, 0, 0, 0, 0, 0.95, 0], [(2.75, 3.25, 0.95, 3)]),
        ([0, [0.7, 0.6], 0, 0, 0, 0, 0, 0], []),
        ([0.2] * 8, []),
    ],
)
def test_brief_misses_are_bridged_and_lone_weak_frames_dropped(tmp_path, write_video, confidences, expected):
    clip = write_video(tmp_path / "clip.mp4", np.zeros((40, 16, 16, 3), np.uint8))
    found = recognize_video(Scripted(confidences), clip).appearances
    assert [(round(each.start_s, 2), round(each.end_s, 2), each.confidence, each.time_s) for each in found] == expected


def test_a_picture_keeps_the_whole_name_of_its_object(tmp_path, write_video):
    clip = write_video(tmp_path / "clip.mp4", np.zeros((2, 16, 16, 3), np.uint8))
    assert picture_names(recognize_video(Scripted([1], "1923/45: a"), clip)) == ["clip-1923%2F45%3A a-0.0s.jpg"]


def test_videos_and_photos_on_one_command_line(trained, scene, write_video, tmp_path):
    duck, truck = (scene([name], background="black").photo for name in ("duck", "truck"))
    (folder := tmp_path / "visit").mkdir()
    clip = write_video(folder / "clip.mp4", [duck] * 20 + [truck] * 20)
    Image.fromarray(duck).save(folder / "clip.png")
    (cut := tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[:2000])

    def run(*arguments):
        line = ["--workspace", trained.workspace.root, "recognize", "--method", "paper", *arguments]
        return CliRunner().invoke(app, list(map(str, line)))

    done = run(clip, cut, folder, "--every", "1", "--json", "--draw", tmp_path / "found")
    video, bad, photo = map(json.loads, done.stdout.splitlines())
    assert done.exit_code == 1 and "cut short" in bad["error"] and "passed over 1 video" in done.stderr
    spans = {each["name"]: (each["start_s"], each["end_s"]) for each in video["objects"]}
    assert spans == {"duck": (0, 1.5), "truck": (1.5, 4)} and (video["frames"], video["duration_s"]) == (4, 4)
    assert video["objects"][0].keys() > photo["objects"][0].keys()
    drawn = sorted(path.name[:9] for path in (tmp_path / "found").iterdir())
    assert drawn == ["clip-duck", "clip-truc", "clip.foun"]
    assert f"{clip}: truck, 0:01.0 to 0:04.0, confidence" in run(clip, "--every", "2").stdout
    assert [run(clip, *wrong).exit_code for wrong in (["--together"], ["--every", "nan"])] == [2, 2]
