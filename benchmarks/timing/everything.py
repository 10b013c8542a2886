"""Time every command, the Python API and the HTTP API, on a small input and on one ten times as large. Linux only.

    python benchmarks/timing/everything.py FOLDER [--only NAME...] [--seed N] [--json]

The inputs come from the simulator, and are kept in FOLDER. Delete it when a stored format changes.

Growth is the large run's CPU time over the small one's, both without imports and Python's own start and end. Loading
the models stays in, so the warm calls of the APIs show growth more sharply than the commands do. Silence is the longest
time in which a command writes nothing to its terminal. Still is the longest in which it writes nothing new, or in which
a call reports no progress. Both are scaled by CPU over wall time, so that a busy machine does not lengthen them.

Exits with 1 if a case fails, grows 1.5 times as much as its job in two runs or is silent for 3 s, or if something has
no case.
"""

import argparse
import json
import shutil
import signal
import sys
from dataclasses import asdict
from fnmatch import fnmatchcase
from pathlib import Path

# So that the other benchmarks' pieces can be imported.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from timing import calls, commands, routes
from timing.cases import Result
from timing.inputs import Inputs

CASES = [*commands.COMMANDS, *calls.CALLS, *routes.ROUTES]
HEADER = "| Case | Job | Wall, s | CPU, s | Peak, MB | Growth | Silence, s | Still, s | |\n" + "|---" * 9 + "|"


def row(result: Result) -> str:
    def both(key: str, digits: int) -> str:
        return " / ".join(f"{getattr(cost, key):,.{digits}f}" for cost in result.costs)

    def worst(key: str) -> str:
        return f"{most:.1f}" if (most := max((getattr(cost, key) for cost in result.costs), default=0)) else ""

    job, digits = result.job, 1 if all(cost.cpu_s > 0.5 for cost in result.costs) else 3
    cells = (
        f"`{result.name}`",
        f"{job.small:,} / {job.large:,} {job.unit}" if job else "",
        both("wall_s", digits),
        both("cpu_s", digits),
        both("peak_mb", 0),
        f"{result.growth:.1f}" if result.growth else "",
        worst("silence_s"),
        worst("still_s"),
        "; ".join(result.flags),
    )
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the inputs")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="cases as the table names them; * is a wildcard")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="a line for each case")
    options = parser.parse_args()
    # A shell's background job ignores Ctrl-C, and would pass that on to the service, which is ended by it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    inputs, patterns = Inputs(options.folder.resolve(), options.seed), options.only or ["*"]
    if unknown := [each for each in patterns if not any(fnmatchcase(case.name, each) for case in CASES)]:
        parser.error(f"no case is named {unknown[0]}; choose from: {', '.join(case.name for case in CASES)}")
    cases = [case for case in CASES if any(fnmatchcase(case.name, each) for each in patterns)]
    faults = [f"{name}: has no case" for name in commands.untimed() + calls.untimed()]

    if not options.json:
        print(HEADER)
    for case in cases:
        result, sizes = Result(case.name, case.job), [case.job.small, case.job.large] if case.job else [1]
        try:
            result.costs = case.costs(inputs, sizes[:1] if options.small else sizes)
            if result.outgrows:  # A busy disk or cache can do that once.
                result.costs = case.costs(inputs, sizes)
        except Exception as failure:  # One case, or the making of its input, does not end the others.
            result.failure = " ".join(str(failure).split()) or repr(failure)
        line = asdict(result) | {"growth": result.growth, "flags": result.flags}
        print(json.dumps(line) if options.json else row(result), flush=True)
        faults += [f"{case.name}: {flag}" for flag in result.flags]

    if any(isinstance(case, routes.Route) for case in cases):
        faults += [f"{name}: has no case" for name in routes.untimed(inputs)]
    shutil.rmtree(inputs.folder / "scratch")
    for fault in faults:
        print(fault, file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
