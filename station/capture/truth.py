"""The truth.csv of a pass of test views, for `station evaluate`."""

from dataclasses import replace
from statistics import median

import cv2
import numpy as np

from station.tables import POSE_COLUMNS, encode_table
from station.threads import in_threads
from station.views.posed import views_of
from station.views.view import View
from station.workspace.files import write_durably
from station.workspace.inventory import is_finished, leading_pass, shares_axes
from station.workspace.passes import Pass

TRUTH = "truth.csv"


def write_truths(passes: list[Pass], *, afresh: bool) -> None:
    """Any pass can change the axes and the scale that test views are measured in."""
    for held in passes:
        if held.info.test and is_finished(held) and (afresh or not (held.files_folder / TRUTH).exists()):
            _write_truth(held, passes)


def _write_truth(held: Pass, passes: list[Pass]) -> None:
    """The origin is found by the code that training uses. Poses in axes of their own are left out."""
    leading, frames, posed = leading_pass(passes), held.frames(), shares_axes(held, passes)
    reference = median(frame.pose.t_z for frame in leading.frames() or frames)
    views = [
        replace(view, pose=replace(view.pose, t_z=100 * view.pose.t_z / reference)) for view in views_of(held, frames)
    ]
    rows = [
        [
            view.frame.file,
            held.object,
            *(round(getattr(view.pose, c), 2) if posed else None for c in POSE_COLUMNS),
            *box,
        ]
        for view, box in zip(views, in_threads(_box, views), strict=True)
    ]
    path = held.files_folder / TRUTH
    write_durably(path, encode_table(("file", "object", *POSE_COLUMNS, "box_x", "box_y", "box_w", "box_h"), rows))


def _box(view: View) -> tuple[int | None, ...]:
    box = tuple(cv2.boundingRect(np.uint8(255) * (view.load()[1] > 127)))
    return box if box[2] else (None,) * 4
