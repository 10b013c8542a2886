"""The models and the catalogue, kept as they are on the disk now."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from threading import Lock

from station.answers import Answer
from station.errors import StationError
from station.photos import Pixels
from station.recognition.methods import mark_of_models
from station.recognition.recognizer import Recognizer
from station.service.catalogue import FILE, Catalogue, read_catalogue
from station.service.limits import Refusal
from station.workspace.files import mark_of
from station.workspace.models import Shelf

log = logging.getLogger(__name__)

_RETRY_S = 30
_MOST_NOTES = 20


class Collection:
    """At the start a fault raises, unless it is that nothing is trained yet. Later ones are logged.

    Without a `catalogue` it is the workspace's, as soon as there is one.
    """

    def __init__(self, shelf: Shelf, load: Callable[[], Recognizer], catalogue: Path | None = None) -> None:
        self.workspace, self._shelf, self._load = shelf.workspace, shelf, load
        self._path = catalogue or shelf.workspace.root / FILE
        self._lock = Lock()
        self._models_mark, self._failed_at, self._fault = "", 0.0, ""
        self._catalogue_mark = mark_of([self._path])
        self.catalogue = read_catalogue(self._path) if catalogue or self._path.exists() else Catalogue()
        self.catalogue_is_current, self._was_locked = True, False
        self.names: list[str] = []
        """The objects that can be found. Empty while the models are missing or broken."""
        self._recognizer = load() if shelf.names() else None
        self._say(self.catalogue.notes)
        self.refresh()

    def refresh(self) -> None:
        """Costs a look at the files' dates, unless they have changed."""
        with self._lock:
            changed = [self._follow_models(), self._follow_catalogue()]
            if any(changed) and self.names and self.catalogue.entries:
                self._say(self.catalogue.mismatches(self._path, self.names))

    def require_models(self) -> Recognizer:
        if not (self._recognizer and self.names):
            raise Refusal(503, "no artefacts are ready to be recognised yet; try again later", retry_s=60)
        return self._recognizer

    def answer(self, pixels: Pixels) -> Answer:
        """It is not given the photo's name, which would reach the log with an error."""
        try:
            if (answer := self.require_models().answer(pixels, "a visitor's photo")).error is None:
                return answer
            log.error("error: %s", answer.error)
        except OSError as error:
            log.error("error: %s", error)
        raise Refusal(503, "this photo cannot be searched at present; try again later", retry_s=60)

    def _follow_models(self) -> bool:
        before = self.names
        try:
            mark = mark_of_models(self._shelf)
            if mark == self._models_mark and (self.names or time.monotonic() < self._failed_at + _RETRY_S):
                return False
            self._models_mark = mark
            self._recognizer = self._recognizer or self._load()
            self._recognizer.refresh()
        except (StationError, OSError) as error:
            self.names, self._failed_at = [], time.monotonic()
            if self._fault != str(error):
                log.warning("waiting for models: %s", error)
            self._fault = str(error)
            return False
        self.names, self._fault = self._recognizer.names, ""
        log.info("models loaded: %d", len(self.names))
        return self.names != before

    def _follow_catalogue(self) -> bool:
        try:
            mark = mark_of([self._path])
        except OSError:  # A spreadsheet is just replacing it.
            return False
        is_news, self._catalogue_mark = mark != self._catalogue_mark, mark
        # One that could not be opened may merely have been locked, and is worth another try.
        if not (is_news or self._was_locked):
            return False
        try:
            self.catalogue, self.catalogue_is_current, self._was_locked = read_catalogue(self._path), True, False
        except StationError as error:
            self.catalogue_is_current, self._was_locked = False, isinstance(error.__cause__, OSError)
            if is_news:
                log.error("error: %s; the last good catalogue stays in use", error)
            return False
        log.info("catalogue entries loaded: %d", len(self.catalogue.entries))
        self._say(self.catalogue.notes)
        return True

    @staticmethod
    def _say(notes: list[str]) -> None:
        for note in notes[:_MOST_NOTES]:
            log.warning("note: %s", note)
        if notes[_MOST_NOTES:]:
            log.warning("note: and %d more", len(notes) - _MOST_NOTES)
