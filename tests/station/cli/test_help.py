"""What the command tells of itself: help, version and completion."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import version

import pytest
import typer
from typer.testing import CliRunner

from station.cli.app import app, main


def commands(command, words=()):
    yield pytest.param(list(words), command, id=" ".join(["station", *words]))
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, name))


@pytest.mark.parametrize(("words", "command"), list(commands(typer.main.get_command(app))))
def test_help_has_a_whole_example_and_explains_all(words, command):
    text = CliRunner().invoke(app, [*words, "-h"], prog_name="station", terminal_width=78).stdout
    examples = re.findall(r"^ +Example: (station .*)", text, re.MULTILINE)
    assert examples == re.findall(r"Example: (.*)", command.help), "one is wrapped; put a line \\b above it"
    assert any(" ".join(words) in example for example in examples)
    assert "..." not in text.partition("Commands:")[2], "a summary is cut short"
    assert [each.name for each in command.params if not (getattr(each, "description", None) or each.help)] == []


def test_the_version():
    assert CliRunner().invoke(app, ["--version"]).stdout == version("turntable-station") + "\n"


@pytest.fixture
def lab(tmp_path):
    for folder in ("cup", "Tässchen", "$(cut)", "tea cup"):
        (tmp_path / "lab/objects" / folder / "pass-1").mkdir(parents=True)
    (tmp_path / "lab/models/paper").mkdir(parents=True)
    (tmp_path / "lab/models/paper/cube.npz").touch()
    return tmp_path / "lab"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "powershell"])
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("calibrate r", {"rig"}),
        ("recognize --to", {"--together"}),
        ("export --format c", {"colmap", "coco"}),
        ("remove ", {"Tässchen", "cube", "cup"}),
        ("capture --object cu", {"cube", "cup"}),
        ("export out --object T", {"Tässchen"}),
    ],
)
def test_each_shell_is_offered_commands_options_and_plain_names(shell, line, offered, lab):
    words = f"station {line}".split(" ")
    asked = {
        "STATION_WORKSPACE": str(lab),
        "_STATION_COMPLETE": f"complete_{shell}",
        "COMP_WORDS": " ".join(words),
        "COMP_CWORD": str(len(words) - 1),
        "_TYPER_COMPLETE_ARGS": " ".join(words),
        "_TYPER_COMPLETE_FISH_ACTION": "get-args",
        "_TYPER_COMPLETE_WORD_TO_COMPLETE": words[-1],
    }
    answer = CliRunner().invoke(app, prog_name="station", env=asked).stdout.removeprefix("_arguments '*: :((")
    assert set(re.findall(r'^"?([^"\t:\n]+)', answer, re.MULTILINE)) == offered


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bash"), reason="needs bash 4.4")
def test_bash_completes_once_it_is_installed(lab, tmp_path):
    script = """
        station --install-completion > /dev/null
        . ~/.bashrc
        COMP_WORDS=(station --workspace lab rename cu) COMP_CWORD=4
        _station_completion station
        echo "${COMPREPLY[@]}"
    """
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"HOME": str(tmp_path), "PATH": path}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("cube cup\n", "")


def test_windows_has_no_installer_that_would_loosen_powershell(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["station", "--help"])
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setenv("HF_HUB_DISABLE_SYMLINKS_WARNING", "1")
    with pytest.raises(SystemExit):
        main()
    assert re.findall(r"--\w+-completion", capsys.readouterr().out) == ["--show-completion"]
