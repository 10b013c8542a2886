"""All that the manual and the --help examples show is run, or stands in NOT_RUN with the reason."""

import json
import os
import pkgutil
import re
import shlex
import shutil
import tomllib
from contextlib import chdir
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer
import yaml
from PIL import Image
from typer.testing import CliRunner

from station.cli.app import app
from station.evaluation.truth import read_truth
from station.rig.config import parse_config, preset
from station.simulators.filming import write_clip
from station.testing import SceneStyle, built_in, write_scenes

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
STATION = typer.main.get_command(app)

NOT_RUN = {
    # Commands of ours, which are parsed all the same.
    r"station demo": "takes minutes; see tests/station/cli/test_model_commands.py",
    r"station serve": "runs until Ctrl-C; see tests/station/service/test_api.py",
    r"station capture .*--flipped": "needs two finer grids; see tests/station/capture/test_flipped.py",
    r"station capture .*--(test|zoom)": "needs 288 frames, or a lens; see tests/station/capture/test_passes.py",
    r"station calibrate .*--from": "needs photos of that board; see tests/calibration/test_detection.py",
    r"station calibrate camera": "repeats the rig's sweep; see tests/station/calibrating/test_on_the_rig.py",
    r"station import .*--handheld": "reconstructs a scene; see tests/station/handheld/test_handheld.py",
    r"station export look": "follows a hand-held import; see tests/station/export/test_spin.py",
    r"station export .*--scenes": "paints hundreds of scenes; see tests/station/export/test_formats.py",
    r"station train --scheduler": "needs a cluster; see tests/station/training/test_cluster.py",
    r"station restore": "needs two trainings; see tests/station/training/test_unattended.py",
    r"station --\w+-completion": "acts on the user's shell; see tests/station/cli/test_help.py",
    # Other programs.
    r"(python3 -m venv|\. \.venv/|pip install)": "sets up the shell; see .ci/run",
    r"curl ": "needs a running service; see tests/station/service/test_api.py",
    r"(dask|systemctl|loginctl) ": "another program's",
    r"python benchmarks/": "takes minutes, and outside data",
    # Other blocks, by their language and their start.
    r"(powershell|ini|nginx|cron):": "another program's",
    r"text:": "a drawing",
    r"python:result = station.import_handheld": "reconstructs a scene; see tests/station/handheld/test_handheld.py",
    r"python:def make\(": "a third party's driver; see tests/station/rig/test_kinds.py",
    r"python:from station.simulators.grbl_firmware": "waits for Enter; see tests/drivers/grbl/test_controller.py",
}
SETUP = [
    "station calibrate rig",
    "station capture --object cup",
    "station context learn kitchen photos/kitchen",
    "station texture train grades",
    "station pack museum.zip --weights",
    "station --workspace museum unpack museum.zip",
]
"""Others count on these, so they run first, and once."""
ON_THE_RIG = {"check", "home", "jog", "snapshot", "clear", "calibrate", "capture"}
COARSE = {"step_deg": 45, "lowest_deg": 30, "highest_deg": 75, "lights": ["bright"]}


def helps(command=STATION):
    yield command.help
    for inner in getattr(command, "commands", {}).values():
        yield from helps(inner)


def reason(shown):
    return next((why for start, why in NOT_RUN.items() if re.match(start, shown)), None)


def lines_of(language, text):
    lines = [line.split(" # ")[0].strip() for line in text.splitlines() if not line.startswith("#")]
    return lines if language == "sh" else [line[2:] for line in lines if line.startswith("$ ")]


FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
FENCED = [(page, *block) for page in PAGES for block in FENCE.findall(page.read_text("utf-8"))]
BLOCKS = [block for block in FENCED if block[1] not in ("sh", "console")]
LINES = sorted(
    {line for _, language, text in FENCED if language in ("sh", "console") for line in lines_of(language, text) if line}
    | {line for text in helps() for line in re.findall(r"Example: (.*)", text)}
)


def words_of(line):
    return shlex.split(line)[1:]


def run(line, folder):
    words = words_of(line)
    with chdir(folder):
        # Only a terminal can be asked.
        done = CliRunner().invoke(app, words + ["--yes"] * (words[0] == "remove"), catch_exceptions=False)
    assert done.exit_code == 0 and done.output, f"{line}\n{done.output}"
    return done.stdout


def copied(folder, to):
    """Frames, models and packs are never changed in place, and most of the bytes."""

    def copy(source, target):
        (os.link if source.endswith((".png", ".bmp", ".npz", ".zip", ".safetensors")) else shutil.copy2)(source, target)

    return shutil.copytree(folder, to, copy_function=copy, dirs_exist_ok=True)


def write_photos(lab):
    """Every file that an example names. The duck of the fixtures stands in for the cup."""
    rng, known = np.random.default_rng(0), {"cup": built_in("duck")}
    style = SceneStyle(phi_x=(20, 40), background="black")
    photo = Image.open(write_scenes(lab / "scenes", known, (192, 160), rng, count=1, style=style)[0]).convert("RGB")
    names = "desk photo sink front side back still views/1 views/2 views/3 photos/kitchen/1 archive/1 antennas/1"
    for path in [*(lab / f"{name}.jpg" for name in names.split()), lab / "pattern.png"]:
        path.parent.mkdir(exist_ok=True, parents=True)
        photo.save(path)
    for name in ("tour.mp4", "news.mp4"):
        write_clip(lab / name, [np.array(photo)] * 3)
    for name, blur in {"grades/ferritic": 1, "grades/pearlitic": 3, "today": 1}.items():
        (lab / name).mkdir(parents=True)
        for number in range(3):
            field = cv2.GaussianBlur(rng.normal(size=(56, 56)), (0, 0), blur)
            Image.fromarray(np.uint8(np.clip(128 + 30 * field / field.std(), 0, 255))).save(
                lab / name / f"{number}.tif"
            )
    shutil.copy(lab / "today/0.tif", lab / "section.tif")
    (lab / "scans").mkdir()
    for number in range(3):
        for name in (f"jug__{number}.png", f"IMG_{number}.jpg"):
            photo.rotate(number).save(lab / "scans" / name)
    (lab / "scans/poses.csv").write_text("file,object,phi_y\njug__0.png,jug,0\n")


@pytest.fixture(scope="module")
def home(tmp_path_factory, learned):
    """`rig` has a coarse capture, and `lab` the fixtures' models, since to train on a capture takes too long."""
    home = tmp_path_factory.mktemp("manual")
    settings = yaml.safe_load(preset("sim"))
    settings["capture"] |= COARSE
    lab = shutil.copytree(learned.workspace.root, home / "lab")
    for folder in (lab, home / "rig"):
        folder.mkdir(exist_ok=True)
        (folder / "station.yaml").write_text(yaml.safe_dump(settings))
    write_photos(lab)
    run("station rename duck cup", lab)
    for line in SETUP:
        run(line, home / place_of(line))
    run(f"station export {shlex.quote(str(lab / 'colmap-project'))} --format colmap", home / "rig")
    return home


def place_of(line):
    # The rig's capture has the fewest frames to write out, and to train the paper's method on.
    return "rig" if words_of(line)[0] in {*ON_THE_RIG, "export"} or "train --method paper" in line else "lab"


def parse(words):
    command, context = STATION, None
    while hasattr(command, "commands"):
        context = command.make_context("station", list(words), parent=context, resilient_parsing=True)
        words = words[next((at for at, word in enumerate(words) if word in command.commands), len(words)) :]
        if not words:
            return
        command, words = command.commands[words[0]], words[1:]
    command.make_context("station", words, parent=context)


@pytest.mark.parametrize("line", LINES)
def test_a_shown_command_runs(line, request, tmp_path, monkeypatch):
    if not line.startswith("station "):
        assert reason(line), "is no command of ours; add it to NOT_RUN"
        assert all((ROOT / script).exists() for script in re.findall(r"benchmarks/\S+\.py", line))
        return
    assert not re.search(r"\s'", line), "cmd.exe knows only double quotes"
    if reason(line):
        assert not mistakes_in(line)
        parse(words_of(line))
    elif words_of(line)[0] == "init":
        run(line, tmp_path)
    else:
        home = request.getfixturevalue("home")
        monkeypatch.setenv("STATION_INDEX", str(tmp_path / "index"))
        if line not in SETUP:
            run(line, copied(home / place_of(line), tmp_path / "workspace"))


@pytest.mark.parametrize(
    ("page", "language", "text"), [pytest.param(*block, id=f"{block[0].name}-{block[1]}") for block in BLOCKS]
)
def test_a_shown_block_works(page, language, text, request, tmp_path, monkeypatch):
    if reason(f"{language}:{text}"):
        return
    monkeypatch.chdir(tmp_path)
    if language == "python":
        if page.name in ("similarity.md", "texture.md"):
            copied(request.getfixturevalue("home") / "lab", tmp_path)
            monkeypatch.setenv("STATION_INDEX", str(tmp_path / "index"))
        exec(text, names := {})
        for name, test in list(names.items()):
            if name.startswith("test_"):
                test(*[tmp_path][: test.__code__.co_argcount])
    elif language == "yaml":
        settings = yaml.safe_load(preset("sim"))
        settings |= {section: settings.get(section, {}) | keys for section, keys in yaml.safe_load(text).items()}
        parse_config(yaml.safe_dump(settings), page.name)
    elif language == "csv":
        Path("truth.csv").write_text(text)
        assert read_truth(".")
    elif language == "json":
        assert all("file" in json.loads(line) for line in re.split(r"\n(?=\{)", text))
    else:
        assert language == "toml", "is of no language that this test runs; teach it, or add it to NOT_RUN"
        assert tomllib.loads(text)


def test_the_json_shown_has_the_fields_of_a_real_answer(home):
    line = json.loads(run("station recognize desk.jpg --json", home / "lab"))
    text = next(text for page, language, text in BLOCKS if (page.name, language) == ("formats.md", "json"))
    shown = json.loads(text.splitlines()[0])
    assert (shown.keys(), shown["objects"][0].keys()) == (line.keys(), line["objects"][0].keys())


def test_every_reason_is_in_use_and_names_a_file_that_exists():
    shown = [*LINES, *(f"{language}:{text}" for _, language, text in BLOCKS)]
    assert [start for start in NOT_RUN if not any(re.match(start, each) for each in shown)] == []
    assert [why for why in NOT_RUN.values() if "; see " in why and not (ROOT / why.split()[-1]).exists()] == []
    assert set(SETUP) <= set(LINES)


def mistakes_in(mention):
    """Commands and options that do not exist. A mention in a sentence may lack arguments."""
    command, mistakes, words = STATION, [], iter(mention.split()[1:])
    for word in words:
        if word.startswith("--"):
            options = {name: each for each in command.params for name in each.opts}
            mistakes += [word] * (word not in {*options, "--help"})
            if word in options and not options[word].is_flag:
                next(words, None)
        elif word in getattr(command, "commands", {}):
            command = command.commands[word]
        elif hasattr(command, "commands") and word.islower():
            mistakes.append(word)
    return mistakes


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_sentences_exist(page):
    assert mistakes_in("station calibrate rigs") == ["rigs"] and mistakes_in("station list --jsn") == ["--jsn"]
    mentions = re.findall(r"`(station [^`]+)`", FENCE.sub("", page.read_text("utf-8")))
    assert [mention for mention in mentions if mistakes_in(mention)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_modules_and_files_that_it_names_exist(page):
    text = FENCE.sub("", page.read_text("utf-8"))
    for name in re.findall(r"`(station\.(?!yaml|json)[\w.]+)", text):
        pkgutil.resolve_name(name)
    paths = re.findall(r"`((?:station|tests|benchmarks|drivers|calibration|simulators)/[\w/.]*)", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (target := page.parent / (file or page.name)).exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def test_the_readme_links_every_page_and_names_every_extra():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert [extra for extra in extras if not re.search(rf"[`\[]{extra}[`\]]", readme)] == []
