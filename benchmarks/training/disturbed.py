"""Training that is killed, runs out of disk, meets a corrupt frame, or runs on Dask and loses a worker. Linux only.

    python benchmarks/training/disturbed.py FOLDER [--objects 3] [--kills 20] [--only kills disk frame dask]

All start from one workspace with models, in which every object but the first has got more frames, and one is new.
Each must end with the very arrays and self-checks of an undisturbed run. Only while a frame is corrupt are the others
trained in other company, so then their self-checks must score as well. Meanwhile the old objects must be recognised,
by a recogniser that was opened before and by a new one. The disk is a tmpfs, which needs `unshare` and user namespaces.
"""

import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from common import add_objects, add_pass, differences, grid, name_of, parser_of, start, timed, trained, training

from station import Station, StationError

_LUCK = 6
"""Points of a self-check: one of its photos."""


class Witness:
    """Asks for each old object in one of its own frames."""

    def __init__(self, root: Path, options) -> None:
        self._station, self._method, self.right, self.asked = Station(root), options.method, 0, 0
        names = map(name_of, range(options.objects - 1))
        self._photos = {name: self._station.frames(name)[2 * round(360 / options.step) + 2].pixels() for name in names}
        self._old = self._station.recognizer(method=self._method)

    def ask(self) -> None:
        self.asked += 2 * len(self._photos)
        try:
            for recognizer in (self._old, self._station.recognizer(method=self._method)):
                for name, photo in self._photos.items():
                    self.right += [found.name for found in recognizer.recognize(photo)[:1]] == [name]
        except StationError as error:
            print(error)


def kills(root: Path, witness: Witness, options, undisturbed_s: float) -> tuple[str, bool]:
    """Half the kills come at any moment, and half just as a file is written. A run that ends first is begun anew."""
    rng, done, rounds, before = random.Random(options.seed), 0, 1, root.with_name("before") / "models"
    while done < options.kills:
        process = start(training(root, options.method), root)
        time.sleep(rng.uniform(0, undisturbed_s * min(1, 8 / options.kills)) if done % 2 else 0)
        partial, left = set(root.glob("models/**/.*.partial")), 0 if done % 2 else rng.randint(1, 4)
        while left and process.poll() is None:
            time.sleep(0.002)
            if new := set(root.glob("models/**/.*.partial")) - partial:
                partial, left = partial | new, left - 1
        process.kill()
        if process.wait() == -9:
            done += 1
            witness.ask()
        elif process.returncode or differences(root, root.with_name("undisturbed"), options.method):
            return f"a run ended wrongly after {done} kills", False
        else:
            rounds += 1
            shutil.rmtree(root / "models")
            shutil.copytree(before, root / "models")
    return f"{done} kills in {rounds} trainings", True


def disk(root: Path, witness: Witness, options, undisturbed_s: float) -> tuple[str, bool]:
    """The models are copied to a disk with room for half of what is to come, and back."""
    before, undisturbed = root.with_name("before"), root.with_name("undisturbed")
    room = sum({(state := path.stat()).st_ino: state.st_size for path in before.glob("models/**/*")}.values())
    made = (path.relative_to(undisturbed) for path in undisturbed.glob("models/*/versions/**/*.npz"))
    room += sum((undisturbed / path).stat().st_size for path in made if not (before / path).exists()) // 2
    models, after = root / "models", root / "after"
    script = 'mount -t tmpfs -o size=$1 none "$2" && cp -a "$3/." "$2" && { "${@:5}"; s=$?; cp -a "$2" "$4"; exit $s; }'
    places = [str(each) for each in (models, before / "models", after)]
    command = ["unshare", "-rm", "bash", "-c", script, "-", str(room), *places]
    done = subprocess.run([*command, *training(root, options.method)], capture_output=True, text=True)
    if not after.exists():
        return f"no small disk could be made: {done.stderr.strip()}", False
    shutil.rmtree(models)
    after.rename(models)
    witness.ask()
    told = "No space left" in done.stderr and "Traceback" not in done.stderr
    return f"exit {done.returncode}, cause named: {told}", done.returncode == 1 and told


def frame(root: Path, witness: Witness, options, undisturbed_s: float) -> tuple[str, bool]:
    """Afterwards the frame is restored, as from a backup."""
    path = Station(root).frames(name_of(1))[-1].path
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2])
    code = timed(root, options.method).code
    witness.ask()
    path.write_bytes(data)
    entries = json.loads((root / "models" / options.method / "report.json").read_bytes())["objects"]
    named = [entry["name"] for entry in entries if any(path.name in line for line in entry["problems"])]
    built = [entry["name"] for entry in entries if entry["state"] == "built"]
    return f"exit {code}, frame named for {named}, built {built}", (code, named) == (1, [name_of(1)]) and bool(built)


def dask(root: Path, witness: Witness, options, undisturbed_s: float) -> tuple[str, bool]:
    """A worker is killed while it runs a task, once every object's frames have been read."""
    from distributed import Client

    command, file, log = [sys.executable, "-m", "dask"], root / "scheduler.json", root.with_name("dask-processes")
    common = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        str(file),
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    processes = [start([*command, "scheduler", "--port", "0", *common], log)]
    try:
        for name in "01":
            processes.append(start([*command, "worker", "--no-nanny", "--nthreads", "1", "--name", name, *common], log))
        with Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            names = {address: int(about["name"]) for address, about in client.scheduler_info()["workers"].items()}
            trials, killed = len([*root.with_name("undisturbed").glob("models/**/trial.npz")]), False
            processes.append(
                run := start(training(root, options.method, "--scheduler", client.scheduler.address), root)
            )
            while run.poll() is None and not killed:
                time.sleep(0.05)
                if len([*root.glob("models/**/trial.npz")]) == trials:
                    time.sleep(undisturbed_s / 20)
                    if busy := [address for address, tasks in client.processing().items() if tasks]:
                        processes[1 + names[busy[0]]].kill()
                        killed = True
            witness.ask()
            return f"a busy worker killed: {killed}, exit {run.wait()}", killed and run.returncode == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()


def scores(root: Path, method: str) -> dict[str, float]:
    entries = json.loads((root / "models" / method / "report.json").read_bytes())["objects"]
    return {entry["name"]: entry["check"]["score"] for entry in entries}


def main() -> int:
    trials = {trial.__name__: trial for trial in (kills, disk, frame, dask)}
    parser = parser_of(__doc__, step=30)
    parser.add_argument("--objects", type=int, default=3, choices=range(3, 101), metavar="N")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=list(trials), default=list(trials))
    options, failed = parser.parse_args(), False
    options.folder = options.folder.absolute() / options.method
    before, undisturbed, seconds = (options.folder / name for name in ("before", "undisturbed", "seconds"))
    if not seconds.exists():
        shutil.rmtree(options.folder, ignore_errors=True)
        add_objects(before, range(options.objects - 1), options)
        trained(before, options.method)
        for number in range(1, options.objects - 1):
            add_pass(
                before, number, options.seed, grid(options.step, turned=options.step / 2)[: round(360 / options.step)]
            )
        add_objects(before, [options.objects - 1], options)
        seconds.write_text(str(trained(shutil.copytree(before, undisturbed), options.method).wall_s))
    for name in options.only:
        shutil.rmtree(root := options.folder / name, ignore_errors=True)
        witness = Witness(shutil.copytree(before, root), options)
        words, good = trials[name](root, witness, options, float(seconds.read_text()))
        trained(root, options.method)
        witness.ask()
        unlike, partial = differences(root, undisturbed, options.method), [*root.glob("models/**/*.partial")]
        if name == "frame":
            wanted = scores(undisturbed, options.method)
            unlike = [each for each, score in scores(root, options.method).items() if score < wanted[each] - _LUCK]
        print(f"{name}: {words}; old objects recognised {witness.right} of {witness.asked} times; ", end="")
        print(
            f"{len(partial)} partial files left; unlike the undisturbed run: {', '.join(unlike) or 'nothing'}",
            flush=True,
        )
        failed |= bool(not good or unlike or partial or witness.right < witness.asked)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
