"""Build the set `ten`: training frames of ten scans, and test scenes among ten others.

python benchmarks/recognition/ten.py SCANS BACKGROUNDS OUT [--step 9]
"""

import argparse
import subprocess
import sys
from pathlib import Path

KNOWN = [
    *("mug", "power_drill", "mustard_bottle", "cracker_box", "potted_meat_can"),
    *("a_toy_airplane", "banana", "d_lego_duplo", "tomato_soup_can", "scissors"),
]
OTHERS = [
    *("a_colored_wood_blocks", "a_cups", "apple", "baseball", "bowl"),
    *("c_lego_duplo", "extra_large_clamp", "large_marker", "nine_hole_peg_test", "tuna_fish_can"),
]


def parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("scans", type=Path, help="A folder for each YCB object, with its textured OBJ")
    parser.add_argument("backgrounds", type=Path, help="JPEG photographs")
    parser.add_argument("out", type=Path)
    return parser


def build(scans: Path, backgrounds: Path, out: Path, step: float) -> None:
    command = [sys.executable, Path(__file__).with_name("scenes.py"), out, "--step", str(step), "--seed", "1"]
    command += ["--backgrounds", backgrounds]
    command += ["--known", *(scans / name for name in KNOWN), "--others", *(scans / name for name in OTHERS)]
    subprocess.run(command, check=True)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--step", type=float, default=9.0)
    args = options.parse_args()
    build(args.scans, args.backgrounds, args.out, args.step)
