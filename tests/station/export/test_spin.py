import base64
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from PIL import Image

from station.calibration.pose import Pose
from station.export.spin import MOST_VIEWS, spin_page, spin_views
from station.views.posed import posed_views

BROWSER = shutil.which("chromium")
USER = """<script>
const said = [caption.textContent];
for (const key of ["ArrowRight", "ArrowLeft", "ArrowLeft"]) {
  dispatchEvent(new KeyboardEvent("keydown", {key}));
  said.push(caption.textContent);
}
const drag = [["pointerdown", 0], ["pointermove", 900], ["lostpointercapture", 900], ["pointermove", 0]];
for (const [type, clientY] of drag)
  stage.dispatchEvent(new PointerEvent(type, {clientY, pointerId: 1, isPrimary: true}));
document.title = [...said, caption.textContent].join("|");
</script>"""


@pytest.fixture(scope="module")
def page(lab):
    return spin_page(lab.workspace, lab.name).decode()


def test_the_page_holds_every_view_whole_and_its_name_as_text(lab, page):
    assert "<h1>Würfel 立方 &lt;1&gt;</h1>" in page and not re.search(r"https?:|<1>", page)
    views = json.loads(re.search(r"const views = (.*);", page)[1])
    assert len(views) == len(lab.cameras)
    for view in views:
        alpha = np.asarray(Image.open(io.BytesIO(base64.b64decode(view["source"].split(",")[1]))))[..., 3]
        assert alpha.mean() > 60 and not (alpha[[0, -1]].any() or alpha[:, [0, -1]].any())


def test_a_full_capture_is_thinned_to_whole_rings(lab):
    [held] = lab.workspace.passes(lab.name)
    [view] = posed_views([(held, held.frames()[:1])])
    grid = [replace(view, pose=Pose(phi_x=4.5 * x, phi_y=4.5 * y)) for x, y in product(range(21), range(80))]
    shown = [view.pose for view in spin_views(grid)]
    assert (len(shown), len({pose.phi_x for pose in shown}), len({pose.phi_y for pose in shown})) == (MOST_VIEWS, 7, 40)


@pytest.mark.skipif(not BROWSER, reason="needs chromium")
def test_keys_and_a_drag_turn_the_object_in_a_browser(page, tmp_path):
    (path := tmp_path / "spin.html").write_text(page + USER, "utf-8")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    done = subprocess.run(
        [BROWSER, *options, f"--user-data-dir={tmp_path}", path.as_uri()], capture_output=True, timeout=120
    )
    title = re.search(r"<title>(.*)</title>", done.stdout.decode())[1]
    first, right, back, left, above = ([*map(int, re.findall(r"-?\d+", said))] for said in title.split("|"))
    turned = [(angle - first[1] + 180) % 360 - 180 for _, angle in (right, left)]
    assert turned[0] > 0 > turned[1] and back == first and above[0] > 30
