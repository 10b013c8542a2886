import pytest

from station import StationError
from station.rig.config import load_config, preset
from station.workspace.settings import RecognitionSettings, recognition_settings
from station.workspace.store import Workspace


def written(folder, text):
    (folder / "station.yaml").write_text(text)
    return Workspace(folder)


def test_the_section_is_optional(tmp_path):
    assert recognition_settings(Workspace(tmp_path)) == RecognitionSettings()
    for text in ("", "# nothing", "recognition:", preset("grbl").decode()):
        assert recognition_settings(written(tmp_path, text)) == RecognitionSettings()


def test_folders_count_from_the_workspace_with_a_rig_or_without(tmp_path):
    section = f"recognition: {{weights: net, negatives: '{tmp_path.parent}'}}"
    expected = RecognitionSettings(tmp_path / "net", tmp_path.parent)
    assert recognition_settings(written(tmp_path, section)) == expected
    workspace = written(tmp_path, preset("sim").decode() + section)
    assert recognition_settings(workspace) == expected
    assert load_config(workspace).recognition.weights == "net"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recognition:\n  wieghts: net", "line 2: recognition.wieghts is unknown; did you mean weights"),
        ("recogniton: {weights: net}", "did you mean recognition"),
        ("recognition:\nweights: net", "line 2: weights belongs in a section"),
        ("recognition: net", "should be a section"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(StationError, match=message):
        recognition_settings(written(tmp_path, text))
