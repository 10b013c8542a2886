"""Commands that use the models."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from station.cli.console import AsJson, count, finish, noting, say, shown_progress
from station.cli.methods import DEFAULT, Camera, Grey, Method, Place, Roll, Scale, Smallest, recognizer_of
from station.errors import StationError

if TYPE_CHECKING:
    from station.answers import Answer
    from station.recognition.appearances import VideoAnswer
    from station.recognition.recognizer import Recognizer

commands = typer.Typer()


@commands.command()
def recognize(
    context: typer.Context,
    photos: Annotated[list[str], typer.Argument(help="Photos, folders of photos, or videos.")],
    method: Method = DEFAULT,
    grey: Grey = False,
    roll: Roll = False,
    scale: Scale = None,
    smallest: Smallest = None,
    camera: Camera = None,
    place: Place = None,
    together: Annotated[bool, typer.Option("--together", help="The photos are views of one object.")] = False,
    turn: Annotated[
        str | None,
        typer.Option(metavar="DEGREES", help="How far it turned from each view to the next, or each view's angle."),
    ] = None,
    every: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Between the frames of a video that are searched: 0.5, or 0 for all."),
    ] = None,
    as_json: AsJson = False,
    draw: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for pictures with names, outlines and pose axes.")
    ] = None,
) -> None:
    """Find trained objects and their poses in photos or videos.

    \b
    Example: station recognize desk.jpg --draw found
    Example: station recognize views/ --together --turn 90
    Example: station recognize tour.mp4 --every 2 --draw found
    """
    from station.answers import Answer
    from station.recognition.pictures import picture_paths, save_picture
    from station.videos import is_video

    if turn is not None and not together:
        raise typer.BadParameter("needs --together", param_hint="--turn")
    if together and any(map(is_video, photos)):
        raise typer.BadParameter("takes photos; drop it to search a video", param_hint="--together")
    if every is not None and not 0 <= every < math.inf:
        raise typer.BadParameter("give 0 seconds or more", param_hint="--every")
    recognizer = recognizer_of(context, method, grey, roll, scale, smallest, camera, place)
    files: list[str] = []
    problems: list[str] = []
    for path in photos:
        with noting(problems):
            files += _files_in(path)
    answers: Iterable[Answer | VideoAnswer] = ()
    if not together:
        answers = _one_by_one(recognizer, files, every, as_json)
    elif not problems:
        answers = _together(recognizer, files, None if turn is None else _turns(turn, len(files)), as_json)
    named = [file for file in files if not is_video(file)]
    pictures = iter(picture_paths(named, draw) if draw else [])
    for answer in answers:
        picture = None if is_video(answer.file) else next(pictures, None)
        with noting(problems):
            if not isinstance(answer, Answer):
                _draw_video(answer, draw, named)
            elif answer.error is not None:
                problems.append(answer.error)
            elif picture:
                save_picture(answer, picture)
    finish(None, problems)


@commands.command()
def evaluate(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Photos and their truth.csv.")],
    method: Method = DEFAULT,
    grey: Grey = False,
    roll: Roll = False,
    scale: Scale = None,
    smallest: Smallest = None,
    camera: Camera = None,
    place: Place = None,
    as_json: AsJson = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also write an HTML page, with the worst photos."),
    ] = None,
    min_class: Annotated[float | None, typer.Option(min=0, max=100, help="Fail below this class rate, in %.")] = None,
    min_found: Annotated[float | None, typer.Option(min=0, max=100, help="The same for objects found.")] = None,
    min_pose: Annotated[float | None, typer.Option(min=0, max=100, help="The same for right poses.")] = None,
    min_exact: Annotated[float | None, typer.Option(min=0, max=100, help="The same for wholly right photos.")] = None,
) -> None:
    """Score recognition against known answers.

    \b
    Example: station evaluate scenes --report scenes.html
    Example: station evaluate scenes --min-class 95 --min-pose 80
    """
    from station.evaluation import evaluate, write_page

    recognizer = recognizer_of(context, method, grey, roll, scale, smallest, camera, place)
    with shown_progress() as progress:
        evaluation = evaluate(folder, recognizer.answer, progress=progress)
    print(json.dumps(evaluation.to_json()) if as_json else evaluation.report())
    if report:
        write_page(evaluation, report, f"Evaluation of {folder.resolve().name}")
    problems = list(evaluation.unreadable)
    for name, least in {"class": min_class, "found": min_found, "pose": min_pose, "exact": min_exact}.items():
        if least is None:
            continue
        if (rate := evaluation.rates.get(name)) is None:
            problems.append(f"{folder / 'truth.csv'}: has no row to measure the {name} rate on; drop --min-{name}")
        elif not rate.percent >= least:
            problems.append(f"the {name} rate is {rate.percent:.2f} %, below the {least:g} % required")
    finish(None, problems)


def _together(
    recognizer: "Recognizer", files: list[str], turns: list[float] | None, as_json: bool
) -> tuple["Answer", ...]:
    """Prints the one answer, and returns what it is in each photo."""
    from station.answers import Answer
    from station.cli.wording import candidates_line, found_line

    start = time.perf_counter()
    try:
        with shown_progress() as progress:
            verdict = recognizer.together(files, turns=turns, progress=progress)
    except StationError as error:
        if as_json:
            print(json.dumps({"files": files} | Answer(file=files[0], error=str(error)).to_json()))
        raise
    if as_json:
        line = {"file": files[verdict.view], "files": files, "seconds": round(time.perf_counter() - start, 4)}
        print(json.dumps(line | verdict.to_json()))
    else:
        print(f"{count(len(files), 'view')}: {candidates_line(verdict)}")
        if verdict.found:
            print(f"{files[verdict.view]}: {found_line(verdict.found)}")
    views = zip(files, verdict.views, strict=True)
    return tuple(Answer(file=file, objects=(found,) if found else ()) for file, found in views)


def _files_in(path: str) -> list[str]:
    from station.recognition.pictures import photos_in
    from station.videos import find_videos

    if videos := find_videos(path):
        say(f"note: {path}: passed over {count(len(videos), 'video')}; to search one, name it, as in {videos[0]}")
    return photos_in(path)


def _one_by_one(
    recognizer: "Recognizer", files: list[str], every_s: float | None, as_json: bool
) -> Iterator["Answer | VideoAnswer"]:
    from station.answers import Answer
    from station.cli.wording import answer_lines, appearance_lines
    from station.recognition.appearances import EVERY_S, recognize_video
    from station.videos import is_video

    every_s = EVERY_S if every_s is None else every_s
    with shown_progress() as progress:
        for done, file in enumerate(files):
            progress("Recognising", done, len(files))
            answer: Answer | VideoAnswer
            if not is_video(file):
                answer = recognizer.answer(file)
            else:
                try:
                    answer = recognize_video(recognizer, file, every_s=every_s, progress=progress)
                except StationError as error:
                    answer = Answer(file=file, error=str(error))
            if as_json:
                print(json.dumps(answer.to_json()), flush=True)
            elif not isinstance(answer, Answer):
                print(appearance_lines(answer), flush=True)
            elif answer.error is None:
                print(answer_lines(answer), flush=True)
            yield answer


def _draw_video(answer: "VideoAnswer", folder: Path | None, named: list[str]) -> None:
    """`named` are the batch's other pictures, which these join, so that no two get one file."""
    from station.recognition.appearances import picture_names, save_pictures
    from station.recognition.pictures import picture_paths

    if folder and (names := picture_names(answer)):
        named += names
        save_pictures(answer, picture_paths(named, folder)[-len(names) :])


def _turns(text: str, photos: int) -> list[float]:
    with suppress(ValueError):
        angles = [float(angle) for angle in text.split(",")]
        angles = [angles[0] * number for number in range(photos)] if len(angles) == 1 else angles
        if len(angles) == photos and all(map(math.isfinite, angles)):
            return angles
    raise typer.BadParameter(
        f"give the degrees from each photo to the next, or all {photos} table angles with commas", param_hint="--turn"
    )
