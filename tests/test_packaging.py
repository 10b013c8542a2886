import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
MAPPED = ("calibration", "configs", "drivers", "simulators")


def test_the_wheel_holds_the_whole_tree_and_needs_no_symlink(tmp_path):
    source = tmp_path / "source"
    expected = {"station/py.typed"}
    for folder in ("station", *MAPPED):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", *MAPPED))
        files = (path.relative_to(source).as_posix() for path in (source / folder).rglob("*") if path.is_file())
        expected |= {file if folder == "station" else f"station/{file}" for file in files}
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_help_loads_no_heavy_library():
    script = "import sys, station.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "cv2", "numba", "pydantic", "PIL", "scipy"} & set(loaded)
