"""The disks of Windows and macOS, and network shares, imitated."""

import errno
import os
import stat
import sys
import time
import unicodedata
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from station.errors import StationError
from station.export.writing import staged
from station.workspace.disks import delete
from station.workspace.files import duplicate, make_folder, store_file, storing, write_durably
from station.workspace.models import Shelf
from station.workspace.records import PassInfo
from station.workspace.store import Workspace

INFO = PassInfo(source="real", started=datetime(2020, 1, 1, tzinfo=UTC), centred=False, expected=1)


def held(path, code=32):
    error = PermissionError(errno.EACCES, "in use", os.fspath(path))
    error.winerror = code
    return error


def failing(number):
    def fail(*_):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)


@pytest.fixture
def scanner(monkeypatch):
    """Something holds each file and folder for the first `tries` attempts to rename or delete it."""

    def hold(tries):
        seen = Counter()

        def change(real, path, *others, **options):
            seen[real, path] += 1
            if seen[real, path] <= tries:
                raise held(path)
            return real(path, *others, **options)

        for name in ("rename", "replace", "unlink"):
            monkeypatch.setattr(os, name, partial(change, getattr(os, name)))

    return hold


def add_pass(workspace, name, **options):
    with workspace.writing(name, "real"):
        return workspace.start_pass(name, INFO, **options)


def test_storing_exporting_and_deleting_outlast_a_scanner(tmp_path, scanner):
    scanner(3)
    workspace = Workspace(tmp_path / "lab")
    new = add_pass(workspace, "cup", replacing=add_pass(workspace, "cup"))
    duplicate(new.path(new.store("frames/a.png", b"a")), tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == b"a" and len(workspace.set_aside_passes()) == 1
    with staged(tmp_path / "out") as stage:
        (stage / "file").touch()
    delete(workspace.folder("cup"))
    assert (tmp_path / "out" / "file").exists() and not workspace.folder("cup").exists()


def test_a_file_that_stays_open_is_kept_and_named(tmp_path, scanner, monkeypatch):
    write_durably(path := tmp_path / "truth.csv", b"old")
    scanner(1000)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(StationError, match=r"truth\.csv: cannot be written.*close any program"), storing(tmp_path):
        write_durably(path, b"new")
    assert path.read_bytes() == b"old"


def test_a_long_path_is_named_as_a_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    for name, said in (("a", "make room"), ("a" * 250, "enable long paths")):
        with pytest.raises(StationError, match=said), storing(tmp_path):
            raise FileNotFoundError(errno.ENOENT, "not found", str(tmp_path / name))


def test_read_only_files_are_deleted(tmp_path, monkeypatch):
    def unlink(path, *, dir_fd=None, real=os.unlink):
        if not os.lstat(path, dir_fd=dir_fd).st_mode & stat.S_IWUSR:
            raise held(path, 5)
        real(path, dir_fd=dir_fd)

    store_file(file := tmp_path / "cup" / "frames" / "a.png", b"")
    file.chmod(0o444)
    monkeypatch.setattr(os, "unlink", unlink)
    delete(tmp_path / "cup")
    assert not (tmp_path / "cup").exists()


def test_a_missing_drive_is_an_error_and_no_endless_recursion(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "is_dir", lambda _: False)
    monkeypatch.setattr(os, "mkdir", failing(errno.ENOENT))
    with pytest.raises(FileNotFoundError):
        make_folder(tmp_path / "lab")


def test_a_share_needs_neither_hard_links_nor_folders_that_sync(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.EPERM))
    monkeypatch.setattr(os, "fsync", lambda at: stat.S_ISDIR(os.fstat(at).st_mode) and failing(errno.EINVAL)())
    store_file(tmp_path / "a" / "model", b"model")
    duplicate(tmp_path / "a" / "model", tmp_path / "b" / "model")
    assert [path.read_bytes() for path in (tmp_path / "b").iterdir()] == [b"model"]


def test_macos_is_asked_to_empty_the_drives_cache_and_only_a_real_fault_counts(tmp_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.ENOTSUP))
    write_durably(path := tmp_path / "file", b"old")
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.EIO))
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        write_durably(path, b"new")
    assert path.read_bytes() == b"old"


def test_a_copy_with_decomposed_accents_keeps_its_frames_and_models(tmp_path):
    workspace, name = Workspace(tmp_path), "Tasse grün"
    shelf = Shelf(workspace, "paper", grey=False)
    store_file(shelf.path(name), b"model")
    for path in (add_pass(workspace, name).folder.parent, shelf.path(name)):
        path.rename(path.with_name(unicodedata.normalize("NFD", path.name)))
    add_pass(workspace, name)
    assert workspace.objects() == [name] and len(workspace.passes(name)) == 2
    assert shelf.names() == [name] and shelf.path(name).read_bytes() == b"model"


def test_a_failed_capture_does_not_lend_its_case_to_the_next(tmp_path, monkeypatch):
    workspace = Workspace(tmp_path)
    with workspace.writing("Cup", "real"):
        pass
    monkeypatch.setattr(Path, "samefile", lambda one, other: str(one).casefold() == str(other).casefold())
    monkeypatch.setattr(Workspace, "is_being_written", lambda *_: False)
    add_pass(workspace, "cup")
    assert [path.name for path in (tmp_path / "objects").iterdir()] == ["cup"]


def test_a_file_managers_litter_does_not_stop_an_export(tmp_path):
    for name in ("Thumbs.db", "desktop.ini", ".DS_Store", "._.lock"):
        (tmp_path / name).touch()
    with staged(tmp_path) as stage:
        (stage / "file").touch()
    assert (tmp_path / "file").exists()
