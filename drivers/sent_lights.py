"""Lamps that are switched by lines which station.yaml lists."""

from collections.abc import Callable, Mapping, Sequence

from station.drivers.devices import LightSpec


class SentLights:
    """`send` returns once the controller has taken the line. Every line must be safe to repeat."""

    def __init__(self, send: Callable[[str], object], lights: Mapping[str, LightSpec], all_off: Sequence[str]) -> None:
        self._send, self._lights, self._all_off = send, lights, all_off

    def switch(self, light: str | None) -> None:
        for line in (*self._all_off, *(self._lights[light].send if light else ())):
            self._send(line)

    def problems(self) -> list[str]:
        return []
