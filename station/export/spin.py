"""A self-contained page on which an object can be dragged around."""

import base64
import html
import io
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import TypedDict

import numpy as np
from PIL import Image

from station.errors import StationError
from station.export.choosing import ExportResult, known_names, object_views
from station.progress import Progress, silent
from station.threads import in_threads
from station.views.middle import middle_at
from station.views.view import View, extent_of
from station.workspace.store import Workspace

FEWEST_VIEWS, MOST_VIEWS = 36, 280
"""The fewest make one smooth turn."""
_ROW_DEG, _MOST_ROWS = 15, 7
_SIDE_PX = 512
_MARGIN = 1.08
_CUT = 0.4
"""The length of a cut, as a share of the silhouette's size, from which a view is left out."""
_PORTRAIT_DEG = 20
_PORTRAITS = 8


def spin_page(workspace: Workspace, name: str, *, light: str | None = None, progress: Progress = silent) -> bytes:
    """The page of one object, from its whole frames under one light."""
    [name], result = known_names(workspace, [name]), ExportResult()
    if not (views := object_views(workspace, name, result, progress, light=light, one_light=True)):
        raise StationError(next(iter(result.problems), f"{name}: has no frames to show; capture or import some"))
    return page_of(spin_views(views), progress)


def spin_views(views: Sequence[View], most: int = MOST_VIEWS) -> list[View]:
    """Those to show: not the ones whose frame cuts the object, if enough show it whole."""
    views = [views[index] for index in thinned([(view.pose.phi_x, view.pose.phi_y) for view in views], most)]
    whole = [view for view in views if not _is_cut(view)]
    return whole if 4 * len(whole) >= len(views) else views


def _is_cut(view: View) -> bool:
    mask = view.masks.alone(view.frame) > 127
    # A stand that reaches the border is no loss.
    return bool(mask[[0, -1]].sum() + mask[:, [0, -1]].sum() > _CUT * np.sqrt(np.count_nonzero(mask)))


def thinned(views: Sequence[tuple[float, float]], most: int = MOST_VIEWS) -> list[int]:
    """Of elevations and table angles: all of a few. Of many, those nearest to a grid, which in a capture are rings."""
    if len(views) <= most:
        return list(range(len(views)))
    elevations, angles = np.array(views).T
    rows = np.linspace(elevations.min(), elevations.max(), min(_MOST_ROWS, 1 + round(np.ptp(elevations) / _ROW_DEG)))
    # Turning smoothly counts for more than tilting far.
    rows = rows[np.abs(rows - _PORTRAIT_DEG).argsort()[: max(most // FEWEST_VIEWS, 1)]]
    chosen = {
        int(((elevations - elevation) ** 2 + ((angles - angle + 180) % 360 - 180) ** 2).argmin())
        # A hair up, so that a row between two rings keeps to one of them.
        for elevation in rows + 1e-3
        for angle in np.linspace(0, 360, most // len(rows), endpoint=False)
    }
    return sorted(chosen)


class Picture(TypedDict):
    """As spin.js takes it."""

    elevation: float
    angle: float
    source: str
    """A data URL."""


def picture_of(elevation: float, angle: float, image: Image.Image) -> Picture:
    source = f"data:image/webp;base64,{base64.b64encode(_webp(image)).decode()}"
    return {"elevation": round(elevation, 1), "angle": round(angle, 1), "source": source}


def pictures_of(views: Sequence[View], progress: Progress = silent, *, threaded: bool = True) -> list[Picture]:
    name, extent = views[0].held.object, extent_of(views, roughly=True)
    span = 2 * _MARGIN * max(extent.reach, 1)
    side = min(_SIDE_PX, round(span))

    def picture(view: View) -> Picture:
        """Upright, at one scale, and cut out."""
        corner = middle_at(extent.middle, view.pose.phi_x, view.pose.phi_y) - span / 2
        layers = view.window(corner, span / side, side)
        return picture_of(view.pose.phi_x, view.pose.phi_y, Image.fromarray(np.dstack(layers)))

    shown, task = list[Picture](), f"Exporting {name}"
    progress(task, 0, len(views))
    for each in in_threads(picture, views) if threaded else map(picture, views):
        shown.append(each)
        progress(task, len(shown), len(views))
    return shown


def portrait_of(views: Sequence[View]) -> bytes:
    """A WebP file of the object, cut out, from a little above and from the side that shows the most of it."""
    ring = [views[index] for index in portrait_ring([view.pose.phi_x for view in views])]
    few = [ring[index] for index in np.random.default_rng(0).permutation(len(ring))[:_PORTRAITS]]
    view = max(few, key=lambda view: np.count_nonzero(view.masks.alone(view.frame)))
    return framed(Image.fromarray(np.dstack(view.straightened())), view.pose.phi_z)


def portrait_ring(elevations: Sequence[float]) -> list[int]:
    gaps = np.abs(np.subtract(elevations, _PORTRAIT_DEG))
    return list(map(int, np.flatnonzero(gaps < gaps.min() + _ROW_DEG / 3)))


def framed(cutout: Image.Image, roll_deg: float = 0) -> bytes:
    """A WebP file of it, upright and without its margin."""
    picture = cutout.crop(cutout.getbbox()).rotate(-roll_deg, Image.Resampling.BICUBIC, True)
    picture = picture.crop(picture.getbbox())
    picture.thumbnail((_SIDE_PX, _SIDE_PX))
    return _webp(picture)


def _webp(picture: Image.Image) -> bytes:
    picture.save(data := io.BytesIO(), "WEBP", quality=78, alpha_quality=60, method=2)
    return data.getvalue()


def spin_script() -> str:
    """It defines `spin`, which lets an element be dragged around."""
    return files("station.export").joinpath("spin.js").read_text("utf-8")


def page_of(views: Sequence[View], progress: Progress = silent) -> bytes:
    remarks = {
        "The angles are nominal.": not all(view.frame.intrinsics for view in views),
        "The frames are simulated.": any(view.frame.source == "simulated" for view in views),
    }
    page = Template(files("station.export").joinpath("spin.html").read_text("utf-8")).substitute(
        name=html.escape(views[0].held.object),
        remarks=" ".join(remark for remark, holds in remarks.items() if holds),
        views=json.dumps(pictures_of(views, progress)),
        script=spin_script(),
    )
    return page.encode()
