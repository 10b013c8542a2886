"""What stands before every route: who may ask, how much they may send and how slowly, and the browser's rules."""

import asyncio
import ipaddress
from collections.abc import Iterable
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from station.service.limits import Limits, Refusal, busy

FORM_BYTES = 200_000
"""What an upload may hold beside its photo."""
_LINGER_S = 5.0
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refused(refusal: Refusal, file: str | None = None) -> JSONResponse:
    line = ({} if file is None else {"file": file}) | {"error": str(refusal)}
    return JSONResponse(line, refusal.status, refusal.headers)


def too_many_bytes(limits: Limits) -> Refusal:
    return Refusal(413, f"the photo is over {limits.photo_bytes / 1e6:g} MB; send a smaller copy")


class Guard:
    """`hosts` are the names that it answers to beside localhost and bare addresses. None stands for any."""

    def __init__(self, app: ASGIApp, limits: Limits, hosts: Iterable[str] | None) -> None:
        self._app, self.limits = app, limits
        self._hosts = None if hosts is None else {"localhost", *map(_host_name, hosts)}
        self.held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        exchange = _Exchange(self, headers, receive, send)
        try:
            refusal = self._refusal(scope["method"], headers)
            await (refused(refusal) if refusal else self._app)(scope, exchange.receive, exchange.send)
        except asyncio.CancelledError:  # The server is ending, and would take this for a fault.
            if not exchange.is_answered:
                await refused(Refusal(503, "the service is stopping; try again soon", retry_s=5))(scope, receive, send)
        finally:
            exchange.release()
        return None

    def _refusal(self, method: str, headers: Headers) -> Refusal | None:
        # A site that points its own name at this machine could otherwise read the answers.
        if self._hosts is not None and (host := _host_name(headers.get("host", ""))) not in self._hosts:
            try:
                ipaddress.ip_address(host)
            except ValueError:
                return Refusal(421, "the service does not answer to this name; start it with --allow-host NAME")
        if method == "POST" and headers.get("sec-fetch-site") == "cross-site":
            return Refusal(403, "pages of other sites may not send photos here; use the service's own page")
        if int(headers.get("content-length", 0)) > self.limits.photo_bytes + FORM_BYTES:
            return too_many_bytes(self.limits)
        return None


def _host_name(host: str) -> str:
    return (host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]).lower().rstrip(".")


class _Exchange:
    """One request and its answer. An upload counts by what has arrived, so one that stalls keeps nobody out."""

    def __init__(self, guard: Guard, headers: Headers, receive: Receive, send: Send) -> None:
        self._guard, self._limits, self._receive, self._send = guard, guard.limits, receive, send
        self._arriving = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > 0
        self._credit_s = self._limits.stall_s
        self._received, self.is_answered = 0, False

    async def receive(self) -> Message:
        if not self._arriving:
            return await self._receive()
        clock = asyncio.get_running_loop().time
        start = clock()
        try:
            message = await asyncio.wait_for(self._receive(), self._credit_s)
        except TimeoutError:
            raise Refusal(408, "the upload is too slow, or has stalled; try again on a better connection") from None
        self._arriving, size = message.get("more_body", False), len(message.get("body", b""))
        earned_s = size / self._limits.least_bytes_per_s - (clock() - start)
        self._credit_s = min(self._credit_s + earned_s, self._limits.stall_s)
        self._received += size
        self._guard.held_bytes += size
        if self._received > self._limits.photo_bytes + FORM_BYTES:
            raise too_many_bytes(self._limits)
        if self._guard.held_bytes > self._limits.held_bytes:
            # At once, or all that arrive together would be refused for each other.
            self.release()
            raise busy()
        return message

    def release(self) -> None:
        self._guard.held_bytes -= self._received
        self._received = 0

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.is_answered, headers = True, MutableHeaders(scope=message)
            for name, value in (_HEADERS | ({"Connection": "close"} if self._arriving else {})).items():
                headers.setdefault(name, value)
        if message["type"] != "http.response.body" or message.get("more_body"):
            return await self._send(message)
        await self._send({**message, "more_body": True})
        # The refusal is out. Most clients read it only once they have sent all, and closing now would lose it.
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_LINGER_S, self._limits.stall_s)):
                while self._arriving:
                    self._arriving = (await self._receive()).get("more_body", False)
        # The server takes this only when the client has read the rest, so a tagged photo counts until then.
        return await self._send({"type": "http.response.body"})
