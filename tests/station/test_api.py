import subprocess
import sys

import pytest

from station import Station, StationError


def test_exports_come_back_through_the_api(write_frames, tmp_path):
    station, again = Station(tmp_path / "one"), Station(tmp_path / "two")
    station.import_folder(write_frames(tmp_path / "frames", ["cup"], [(30, phi_y) for phi_y in range(0, 360, 60)]))
    assert station.export(tmp_path / "plain").frames == 12
    assert station.export(tmp_path / "nerf", "nerfstudio", objects="cup", light="0").frames == 6
    assert again.import_folder(tmp_path / "nerf", unit_mm=1000, up="z").added == {"cup": 6}
    assert station.spin_page("cup").count(b"data:image/webp") == 6
    with pytest.raises(StationError, match="every light"):
        station.export(tmp_path / "lit", light="0")
    with pytest.raises(StationError, match="another program's cameras"):
        again.import_folder(tmp_path / "plain", up="z")


def test_the_api_does_not_wait_for_the_network_s_runtime():
    code = "import sys, station.api; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "station.api" in loaded and not {"onnx", "onnxruntime"} & set(loaded)
