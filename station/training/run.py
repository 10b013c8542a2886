"""Build the models that are missing or out of date, check them, and put them in use."""

import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from functools import partial

from threadpoolctl import threadpool_limits

from station.errors import StationError
from station.progress import Progress, silent
from station.training.builder import builder_of, seeded
from station.training.cluster import Cluster
from station.training.memo import Memo
from station.training.outcome import Trained
from station.training.report import write_report
from station.training.tasks import Failure, Result, Standing, Tasks
from station.training.workers import DEFAULT_WORKERS, Threads, Workers
from station.workspace.disks import delete
from station.workspace.files import PARTIAL, storing
from station.workspace.models import DEFAULT_METHOD, Method, Shelf, changing_models
from station.workspace.names import clean_name
from station.workspace.store import Workspace
from station.workspace.versions import Versions

_COMPANIONS = 24
_ALL = "the collection"


def train(
    workspace: Workspace,
    *,
    method: Method = DEFAULT_METHOD,
    grey: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    accept: Collection[str] = (),
    progress: Progress = silent,
    log: Callable[[str], object] = lambda line: None,
) -> Trained:
    """One object's fault does not stop the others. Each model is replaced in one step, so recognition can go on.

    `workers` objects are trained at once, or else the tasks go to the Dask `scheduler` at that address.
    The objects in `accept` get their newest model, even if it is worse. `log` gets a line for each finished step.
    """
    shelf, names, accept = Shelf(workspace, method, grey=grey), workspace.objects(), set(map(clean_name, accept))
    if not names:
        raise StationError(f"{workspace.root.absolute()}: holds no frames; run `station capture` or `station import`")
    if unknown := sorted(accept - set(names)):
        raise workspace.no_such_object(unknown[0])
    if workers is not None and (workers < 1 or scheduler is not None):
        raise StationError("give 1 or more workers, or else a scheduler, whose workers are its own")
    count = workers or DEFAULT_WORKERS
    # One thread for each product of matrices, so that the results do not depend on the machine's cores.
    with changing_models(workspace), threadpool_limits(1, "blas"), ExitStack() as ending:
        # These two sleep after some idle minutes unless told otherwise, however busy they are.
        if sys.platform in ("win32", "darwin"):
            from wakepy import keep

            ending.enter_context(keep.running(on_fail="pass"))
        run = _Run(shelf, sorted({*names, *shelf.names()}), accept, log)
        try:
            # In here, since a mistake in the settings belongs in the report too.
            team = Threads(shelf, count, progress) if scheduler is None else Cluster(shelf, scheduler, progress)
            ending.callback(team.close)
            with storing(shelf.folder):
                run.go(team)
        except StationError as error:
            run.trained.problems.append(str(error))
            raise
        except KeyboardInterrupt:
            run.trained.problems.append("training was interrupted; train again to go on")
            raise
        finally:
            run.conclude()
    return run.trained


class _Run:
    def __init__(self, shelf: Shelf, names: list[str], accept: set[str], log: Callable[[str], object]) -> None:
        self._shelf, self._accept, self._log = shelf, accept, log
        self.trained, self._standings = Trained(), dict.fromkeys(names, Standing())

    def go(self, team: Workers) -> None:
        shelf, names, self._team = self._shelf, list(self._standings), team
        self._clear_partial_files()
        builder = builder_of(shelf)
        memo = Memo(shelf, builder.settings_mark(), names)
        unchanged = memo.unchanged()
        self._standings |= unchanged
        calls = {name: partial(Tasks.survey, name=name) for name in names if name not in unchanged}
        for name, found in self._team.run("Looking", calls):
            if isinstance(found, Failure):
                # Its model must stay known to the namer, whatever state its frames are in.
                found = Standing(in_use=Tasks(shelf).in_use(name), problems=(found.line,))
            self._standings[name] = found
        if due := self._due():
            self._check(self._built(due))
        # It takes a moment, and is not worth waking a cluster for, if the models have not changed.
        team = self._team if due else Threads(shelf, 1, silent)
        for _, result in team.run("Naming", {_ALL: partial(Tasks.share, in_use=self._in_use())}):
            self.trained.problems += [result.line] if isinstance(result, Failure) else result
        if not self.trained.problems:
            shutil.rmtree(shelf.stage, ignore_errors=True)
        settled = {}
        for name, standing in self._standings.items():
            versions = Versions(shelf, name)
            if standing.wanted:
                versions.keep_only([standing.in_use, standing.wanted, versions.previous(standing.in_use)])
            # Naming deletes a cache that it finds damaged.
            if not standing.wanted or all(path.exists() for path in builder.caches(versions[standing.wanted])):
                settled[name] = standing
        if due:
            self._clear_partial_files()
        memo.keep(settled)

    def conclude(self) -> None:
        """Also after a fault or an interrupt, so that the morning's report is never an old one."""
        trained, aside = self.trained, self._shelf.workspace.set_aside_passes()
        general = list(trained.problems)
        for name, standing in self._standings.items():
            if standing.wanted and standing.in_use == standing.wanted and name not in trained.built:
                trained.current.append(name)
            elif self._is_declined(name):
                trained.held.append(name)
            trained.problems += standing.problems
            trained.notes += standing.notes
            if name in trained.held and not standing.problems:
                trained.notes.append(self._held_line(name))
        trained.notes += [f"{folder}: was set aside and is not trained on; delete it for its room" for folder in aside]
        trained.built.sort()
        try:
            trained.report = write_report(self._shelf, self._standings, trained, general)
        except StationError as error:
            trained.problems.append(str(error))

    def _due(self) -> dict[str, str]:
        return {
            name: standing.wanted
            for name, standing in self._standings.items()
            if standing.wanted
            and not (standing.finished and standing.in_use == standing.wanted)
            and (name in self._accept or not self._is_declined(name))
        }

    def _built(self, due: dict[str, str]) -> dict[str, str]:
        self._together(Tasks.begin)
        calls = {n: partial(Tasks.prepare, name=n, wanted=due[n], in_use=self._standings[n].in_use) for n in due}
        read = {name: due[name] for name, _ in self._each("Reading", calls, "frames read")}
        albums = sorted((self._in_use() | read).items())
        calls = {
            name: partial(Tasks.build, name=name, wanted=read[name], companions=_companions(name, albums))
            for name in sorted(read)
        }
        return dict(sorted((name, due[name]) for name, _ in self._each("Training", calls, "trained")))

    def _check(self, new: dict[str, str]) -> None:
        if not new:
            return
        self._together(partial(Tasks.stage, in_use=self._in_use(), new=new))
        rivals = {
            name: old for name, old in self._in_use().items() if old != new.get(name) and name not in self._accept
        }
        calls = {name: partial(Tasks.check, name=name, wanted=new[name], rival=rivals.get(name)) for name in new}
        for name, objection in self._each("Checking", calls, "checked"):
            standing, versions = self._standings[name], Versions(self._shelf, name)
            try:
                with storing(versions.folder):
                    if objection:
                        versions.decline(new[name], objection)
                        self._fail(name, self._held_line(name))
                        continue
                    if standing.in_use != new[name]:
                        versions.use(new[name], standing.in_use)
                        self.trained.built.append(name)
                    self._standings[name] = standing.model_copy(update={"in_use": new[name], "finished": True})
            except StationError as error:
                self._fail(name, str(error))

    def _each(
        self, title: str, calls: Mapping[str, Callable[[Tasks], Result]], logged: str
    ) -> Iterator[tuple[str, Result]]:
        """The results of those that succeed."""
        for done, (name, result) in enumerate(self._team.run(title, calls), 1):
            if isinstance(result, Failure):
                self._fail(name, result.line)
            else:
                yield name, result
            self._log(f"{name}: {'failed' if isinstance(result, Failure) else logged} ({done} of {len(calls)})")

    def _together(self, call: Callable[[Tasks], None]) -> None:
        for _, result in self._team.run("Preparing", {_ALL: call}):
            if isinstance(result, Failure):
                raise StationError(result.line)

    def _fail(self, name: str, line: str) -> None:
        standing = self._standings[name]
        self._standings[name] = standing.model_copy(update={"problems": (*standing.problems, line)})

    def _in_use(self) -> dict[str, str]:
        return {name: standing.in_use for name, standing in self._standings.items() if standing.in_use}

    def _is_declined(self, name: str) -> bool:
        standing = self._standings[name]
        if not standing.in_use or standing.in_use == standing.wanted:
            return False
        return standing.wanted in Versions(self._shelf, name).choice().declined

    def _held_line(self, name: str) -> str:
        reason = Versions(self._shelf, name).choice().reason
        return f"{name}: keeps its earlier model, as {reason}; {self._shelf.accept_advice(name)}"

    def _clear_partial_files(self) -> None:
        for path in self._shelf.folder.rglob(f".*{PARTIAL}"):
            delete(path)


def _companions(name: str, albums: list[tuple[str, str]]) -> dict[str, str]:
    others = [each for each in albums if each[0] != name]
    return dict(others[at] for at in seeded(f"companions of {name}").permutation(len(others))[:_COMPANIONS])
