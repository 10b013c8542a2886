"""Training on one full capture, 3,360 frames of 1280 x 720, and on coarser grids of the same. Linux only.

    python benchmarks/training/frames.py FOLDER [--step 4.5] [--coarser 18 9]

Masks and the origin are found in the run, as for a capture. The frames take about 5 GB, and are kept for a next time.
"""

import shutil
import sys

from common import add_pass, grid, parser_of, trained

from station.workspace.store import Workspace

LIMIT_MB = 4000


def main() -> int:
    parser = parser_of(__doc__, step=4.5)
    parser.add_argument("--coarser", type=float, nargs="*", default=[18])
    parser.add_argument("--size", type=int, nargs=2, default=[1280, 720])
    options, peak = parser.parse_args(), 0.0
    for step in [*options.coarser, options.step]:
        root = options.folder / "{}x{}-{}".format(*options.size, frames := 2 * len(grid(step)))
        if not Workspace(root).objects():
            add_pass(root, 0, options.seed, grid(step), tuple(options.size), centred=False)
        for made in [*root.glob("models"), *root.glob("objects/*/*/layers")]:
            shutil.rmtree(made)
        cost = trained(root, options.method)
        peak, idle = max(peak, cost.peak_mb), trained(root, options.method)
        print(
            f"{frames:,} frames: {cost}; {1000 * cost.wall_s / frames:.0f} ms each; nothing to do: {idle.wall_s:.2f} s"
        )
    return int(peak > LIMIT_MB)


if __name__ == "__main__":
    sys.exit(main())
