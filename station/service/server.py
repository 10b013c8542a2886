"""Listening on a port."""

import asyncio
import errno
import ipaddress
import socket
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from station.errors import StationError
from station.service.guard import Guard

_LAST_WORDS_S = 0.1


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda each: each[0])
        return socket.create_server(address, family=family, backlog=1024)
    except (socket.gaierror, UnicodeError):
        cause = "no such address"
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StationError(f"port {port}: is in use; end the program that has it, or give another --port") from None
        # Not by its number, for which Windows has no words. Python adds the address to the system's.
        cause = str(error.strerror).partition(" (while")[0]
    raise StationError(f"{host}, port {port}: cannot listen there ({cause}); check --host and --port")


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def server_of(app: Guard) -> uvicorn.Server:
    """Its `run([listener])` serves until it is interrupted."""

    class Watched(H11Protocol):
        """Uvicorn waits for ever for a request's headers, and for a client to read its answer."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._look(None)

        def connection_lost(self, exc: Exception | None) -> None:
            self._next_look.cancel()
            super().connection_lost(exc)

        def _look(self, before: Any) -> None:
            unsent = self.transport.get_write_buffer_size()
            is_clients_turn = unsent or not self.cycle or self.cycle.response_complete
            now = (self.cycle, unsent) if is_clients_turn else None
            self._next_look = self.loop.call_later(app.limits.stall_s, self._look, now)
            if now and now == before:
                self.transport.abort()

    config = uvicorn.Config(
        app,
        http=Watched,
        ws="none",
        # What a visitor asked for, and from where, is nobody's business.
        access_log=False,
        log_config=None,
        log_level="error",
        server_header=False,
    )
    return _Server(config)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Those who are waiting are told to come back, so that neither the queue nor a slow client delays the end."""
        for listener in self.servers:
            listener.close()
        for task in self.server_state.tasks:
            task.cancel()
        await asyncio.sleep(_LAST_WORDS_S)
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)
