import io
import shutil
import zipfile

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from starlette.routing import Mount, Router

BROWSER = shutil.which("chromium")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs chromium")
pillow_heif.register_heif_opener()
expect.set_options(timeout=60_000)


def under_a_path(app):
    """As a proxy does it."""
    mounted = Router([Mount("/museum", app)])
    return lambda scope, receive, send: (app if scope["type"] == "lifespan" else mounted)(scope, receive, send)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=FLAGS)


@pytest.fixture
def visit(browser, trained, serve, catalogue):
    """Opens the page. It must ask for nothing outside its own path, and break no rule of its own."""
    home, strays = f"{serve(trained.workspace, catalogue=catalogue, wrap=under_a_path).base_url}museum/", []

    def open_page(**device):
        page = browser.new_page(**device)
        page.on("request", lambda request: request.url.startswith((home, "blob:")) or strays.append(request.url))
        page.on("console", lambda message: "status of" in message.text or strays.append(message.text))
        page.on("pageerror", lambda error: strays.append(error))
        page.goto(home)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert strays == []


def upload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def tab_to(page, target):
    for _ in range(12):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return page.keyboard.press("Enter")
    raise AssertionError("the keyboard does not reach it")


def test_a_visit_on_a_phone(visit, photo_of):
    page = visit(viewport={"width": 340, "height": 700}, is_mobile=True, has_touch=True)
    page.route("**/api/recognize*", lambda route: route.fulfill(status=503, headers={"Retry-After": "0.1"}), times=2)
    name = f"<img src=x>{'long' * 30}.heic"
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Choose photos").tap()
    chooser.value.set_files(
        [upload(name, photo_of("cup", "HEIF")), upload("cut.jpg", b"\xff\xd8")]
        + [upload("image.bmp", photo_of("duck", "BMP"))] * 2
    )
    expect(page.locator("#summary")).to_have_text("2 objects in 3 photos; 1 failed")
    first = page.locator(".photo").first
    for part, text in {"file": name, "name": "Cup <b>& saucer</b>", "description": "<img src=x onerror"}.items():
        expect(first.locator(f".{part}")).to_contain_text(text)
    assert first.locator("a").evaluate_all("links => links.map(link => link.href)") == ["https://example.org/cup"]
    expect(first.locator(".frame img")).to_have_js_property("naturalWidth", 192)
    expect(page.locator(".failed")).to_contain_text("copy it again")
    expect(page.locator("#related .name")).to_have_text(["Truck"])
    assert page.evaluate("document.documentElement.scrollWidth") == 340

    with page.expect_download() as download:
        page.get_by_text("Download all with tags").tap()
    with zipfile.ZipFile(download.value.path()) as saved:
        assert saved.namelist()[1:] == ["image.bmp", "image.xmp", "image (2).bmp", "image (2).xmp"]
        assert b"Mei\xc3\x9fen" in Image.open(io.BytesIO(saved.read(saved.namelist()[0]))).info["xmp"]
    expect(page.locator("#saved")).to_contain_text("For 2 of them")


def test_a_visit_by_keyboard_on_a_desktop(visit, photo_of, scene):
    page = visit(viewport={"width": 1280, "height": 800})
    with page.expect_file_chooser() as chooser:
        tab_to(page, page.get_by_text("Choose photos"))
    chooser.value.set_files([upload("turned.jpg", photo_of("cup", turned=True))])
    expect(turn := page.get_by_role("button", name="Turn it around")).to_be_visible()
    picture, outline = (page.locator(f".frame {part}").bounding_box() for part in ("img", "path"))
    x, y, width, height = scene(["cup"], background="black").objects[0].box
    shown = [outline[at] + outline[size] / 2 - picture[at] for at, size in (("x", "width"), ("y", "height"))]
    assert shown == pytest.approx([x + width / 2, y + height / 2], abs=8) and picture["width"] == 192

    tab_to(page, turn)
    expect(stage := page.get_by_role("application")).to_be_focused()
    for move in (lambda: page.keyboard.press("ArrowRight"), lambda: stage.drag_to(page.locator("#close"))):
        before = stage.locator("img").get_attribute("src")
        move()
        expect(stage.locator("img")).not_to_have_attribute("src", before)
    page.keyboard.press("Escape")
    expect(turn).to_be_focused()

    with page.expect_download() as download:
        tab_to(page, page.get_by_role("button", name="Download with tags"))
    with Image.open(download.value.path()) as saved:
        assert download.value.suggested_filename == "turned.jpg" and b'stDim:w="160"' in saved.info["xmp"]

    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(50_000_001)], "film.mov"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }""")
    expect(page.locator(".failed")).to_contain_text("over 50 MB")

    tab_to(page, page.get_by_text("For developers"))
    related = page.locator("article", has_text="GET /api/related")
    related.get_by_text("Try it").click()
    related.get_by_label("seen").fill("duck")
    page.keyboard.press("Enter")
    expect(related.locator("pre")).to_contain_text("Shown with Duck")
