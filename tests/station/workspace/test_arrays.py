import errno
import io
import sys

from station.workspace.arrays import opened, packed


def test_a_model_that_windows_is_just_replacing_is_waited_for(tmp_path, monkeypatch):
    (path := tmp_path / "cup.npz").write_bytes(packed(1, {"name": "cup"}, {}))
    refusals = [PermissionError(errno.EACCES, "Permission denied")]

    def refusing(*arguments, real=io.open):
        if refusals:
            raise refusals.pop()
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(io, "open", refusing)
        with opened(path, 1) as (head, _):
            assert head == {"name": "cup"} and not refusals
