import socket

import pytest

from station import StationError
from station.service.server import listen


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(10013, "It is forbidden (while attempting to bind on address ('127.0.0.1', 0))"), "It is forbidden"),
        (socket.gaierror(8, "nodename nor servname provided"), "no such address"),
    ],
)
def test_the_numbers_of_windows_and_macos_get_their_own_words(monkeypatch, error, cause):
    def refuse(*_, **__):
        raise error

    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(StationError, match=rf"cannot listen there \({cause}\); check"):
        listen("127.0.0.1", 0)
