"""The command under Windows' shells and console, imitated."""

import ctypes
import io
import signal
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer

from station.capture.signals import orderly_stop
from station.cli import app
from station.shell import quoted


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


@pytest.fixture
def echoed(windows, monkeypatch, tmp_path):
    """What a command gets of these words, as it reaches a file."""
    echo, inner = typer.Typer(add_completion=False), typer.Typer()
    echo.add_typer(inner, name="inner")

    @inner.command()
    def show(photos: list[str], name: str = ""):
        print(name, *photos, sep="|", end="", flush=True)

    def run(*words):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252"))
        monkeypatch.setattr(sys, "stderr", io.TextIOWrapper(io.BytesIO(), "cp1252"))
        monkeypatch.setattr(sys, "argv", ["station", "inner", "show", *words])
        with pytest.raises(SystemExit, match="0"):
            app.main()
        return file.getvalue().decode().split("|")

    monkeypatch.setattr(app, "app", echo)
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.chdir(tmp_path)
    return run


def test_wildcards_stand_for_files_and_never_change_a_name(echoed):
    for name in ("b.jpg", "a1.jpg", "a[1].jpg"):
        Path(name).touch()
    assert echoed("--name", "b*", "*.jpg", "*.png") == ["b*", "a1.jpg", "a[1].jpg", "b.jpg", "*.png"]
    assert echoed("--name", "%PATH%", "a[1].jpg", "a[1]*") == ["%PATH%", "a[1].jpg", "a[1].jpg"]
    assert echoed("~/a.jpg") == ["", str(Path.home() / "a.jpg")]


def test_redirected_output_keeps_every_letter(echoed):
    assert echoed("--name", "茶碗", "grün.jpg") == ["茶碗", "grün.jpg"]


def test_advice_is_quoted_for_the_shells_of_windows(windows):
    words = (r"C:\lab\grün", "tea & cup", "Bob's $(cup)")
    assert list(map(quoted, words)) == [r"C:\lab\grün", '"tea & cup"', "'Bob''s $(cup)'"]


def test_a_closing_console_waits_until_the_rig_is_safe(windows, monkeypatch):
    handlers, order = {}, []
    kernel = SimpleNamespace(SetConsoleCtrlHandler=lambda handler, on: handlers.update(ours=on and handler))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
    closing = threading.Thread(target=lambda: order.append(handlers["ours"](2) and "ended"))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), orderly_stop():
            assert not handlers["ours"](0)
            try:
                closing.start()
                for _ in range(3000):
                    time.sleep(0.01)
            finally:
                closing.join(0.05)
                order.append("safe")
    finally:
        signal.signal(signal.SIGINT, before)
    closing.join()
    assert order == ["safe", "ended"] and not handlers["ours"]
