"""Which view to take next. Each is rehearsed on the candidates' stored frames, by the recogniser that will judge it."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from station.calibration.pose import Floats, wrap_signed
from station.errors import StationError
from station.recognition.fusion import Candidate, View, Viewpoint
from station.recognition.recognizer import Recognizer
from station.views.stops import photo_of
from station.workspace.inventory import leading_pass
from station.workspace.passes import Pass
from station.workspace.records import Frame
from station.workspace.store import Workspace

_REHEARSED, _REHEARSED_FROM = 3, 0.005
_FARTHEST = math.radians(25)
"""A frame from farther away says nothing of a view."""
_WORTH_OF_A_HALF_TURN = 0.02
"""In nats. Of views that separate equally well, the one farthest from those taken shows most that is new."""


class Chooser:
    def __init__(self, workspace: Workspace, recognizer: Recognizer) -> None:
        self._workspace, self._recognizer = workspace, recognizer
        self._frames, self._judged = cache(self._read_frames), cache(self._judge)

    def best(self, options: Sequence[Viewpoint], taken: Sequence[Viewpoint], rivals: Sequence[Candidate]) -> Viewpoint:
        """The one after which the true candidate is expected to stand out most."""
        unknown = max(0.0, 1 - sum(rival.probability for rival in rivals))
        rivals = [rival for rival in rivals[:_REHEARSED] if rival.probability >= _REHEARSED_FROM]

        def worth(option: Viewpoint) -> float:
            novelty = min(abs(wrap_signed(option.table_deg - each.table_deg)) for each in taken) / 180
            gain = sum(rival.probability * self._gain(rival, option, rivals, unknown) for rival in rivals)
            return gain + _WORTH_OF_A_HALF_TURN * novelty

        return max(options, key=worth)

    def _gain(self, true: Candidate, option: Viewpoint, rivals: Sequence[Candidate], unknown: float) -> float:
        """By how much the log of its probability would rise. 0 if no frame tells."""
        try:
            _, frames, sights = self._frames(true.name)
            apart = np.linalg.norm(sights - true.anchor.rotation_at(option)[2], axis=1)
            if not frames or apart.min() > _FARTHEST:
                return 0.0
            view = self._judged(true.name, int(apart.argmin()))
        except (StationError, OSError):
            # Recognition needs only the models, and the frames may be on a disk that is not here.
            return 0.0
        others = sum(rival.probability * view.likelihood(rival.name) for rival in rivals)
        return math.log(view.likelihood(true.name) / (others + unknown * view.likelihood(None)))

    def _read_frames(self, name: str) -> tuple[Pass | None, list[Frame], Floats]:
        """With each one's line of sight, in the object's axes."""
        held = leading_pass(passes) if (passes := self._workspace.passes(name)) else None
        frames = held.frames() if held else []
        frames = [frame for frame in frames if frame.light == frames[0].light]
        return held, frames, np.reshape([frame.pose.rotation[2] for frame in frames], (-1, 3))

    def _judge(self, name: str, number: int) -> View:
        held, frames, _ = self._frames(name)
        assert held
        pixels = photo_of(held, frames[number]).pixels
        return View.of(self._recognizer.sightings(pixels, through_camera=False))
