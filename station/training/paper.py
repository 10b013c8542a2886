"""Training for the paper's method: each object on its own."""

from dataclasses import dataclass

from station.errors import StationError
from station.progress import Progress
from station.training.sources import Sources
from station.workspace.files import make_folder, write_durably
from station.workspace.models import Shelf


@dataclass(frozen=True)
class PaperBuilder:
    shelf: Shelf
    grey: bool
    progress: Progress

    def is_current(self, name: str, sources: Sources) -> bool:
        from station.paper.model import Model

        try:
            return sources.made(Model.load(self.shelf.path(name)).made_from)
        except StationError:
            return False

    def begin(self) -> None:
        """It needs only the frames."""

    def prepare(self, name: str, sources: Sources) -> None:
        """No object needs another's views."""

    def build(self, name: str, sources: Sources) -> None:
        # Late, so that a run with nothing to build does not wait for them.
        from station.paper.fitting import fit
        from station.views.posed import posed_views

        views = posed_views(sources.passes, progress=self.progress)
        model = fit(views, made_from=sources.made_from(), grey=self.grey, progress=self.progress)
        make_folder(self.shelf.folder)
        write_durably(self.shelf.path(name), model.to_bytes())

    def finish(self) -> None:
        """The objects share nothing."""
