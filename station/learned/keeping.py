"""The models that photos have called for lately, in bounded memory."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

from station.learned.model import Model

KEPT_BYTES = 450_000_000


class Kept:
    """Gives a model by its index, or None if its file is gone. Photos that are searched at once share one copy."""

    def __init__(self, paths: Sequence[Path | None], most_bytes: int = KEPT_BYTES) -> None:
        self._paths, self._most_bytes, self._lock = paths, most_bytes, Lock()
        self._in_use: WeakValueDictionary[int, Model] = WeakValueDictionary()
        self._recent: dict[Model, int] = {}
        """With their bytes, the latest last."""

    def __call__(self, index: int) -> Model | None:
        with self._lock:
            if not (model := self._in_use.get(index)):
                if not ((path := self._paths[index]) and path.exists()):
                    return None
                model = self._in_use[index] = Model.load(path)
            size = self._recent.pop(model, 0)
            self._recent[model] = size or sum(getattr(part, "nbytes", 0) for part in (*model.templates, *model.locator))
            while sum(self._recent.values()) > self._most_bytes:
                del self._recent[next(iter(self._recent))]
            return model
