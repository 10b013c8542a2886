"""Where grblHAL and FluidNC differ from GRBL 1.1 in ways that a driver meets.

grblHAL follows recordings of its own simulator. FluidNC follows its source; there is no recording.
"""

import re

from station.drivers.devices import SIMULATOR_MARK
from station.simulators.grbl_firmware import FakeGrbl
from station.simulators.grbl_language import Refusal
from station.simulators.grbl_machine import Alarm
from station.simulators.waiting import Waiting


class _Successor(FakeGrbl):
    def receive(self, data: bytes) -> None:
        super().receive(data.replace(b"\r\n", b"\n"))

    def _serve(self, alarm: Alarm | None = None) -> Waiting:
        self._owes_reply = False
        return super()._serve(alarm)

    def _homing_axes(self, line: str) -> str:
        return line[2:] if re.fullmatch(r"\$H[XYZ]", line) else super()._homing_axes(line)


class FakeGrblHal(_Successor):
    banner = "GrblHAL 1.1f ['$' or '$HELP' for help]"
    _stuck: Refusal | None = None

    def trip(self, *, collision: bool) -> None:
        self._start(self._serve(Alarm(1 if collision else 10)))

    def _serve(self, alarm: Alarm | None = None) -> Waiting:
        self._stuck = None
        return super()._serve(alarm)

    def _execute(self, line: str) -> Waiting:
        """An error is repeated for all G-code until an empty line or a `$` command comes."""
        if self._stuck and line and not line.startswith("$"):
            raise self._stuck
        self._stuck = None
        try:
            yield from super()._execute("" if line == "M7" else line)
        except Refusal as refusal:
            self._stuck = refusal
            raise

    def _system(self, line: str) -> list[str]:
        if line == "$I":
            return [f"[VER:1.1f.20260817:{SIMULATOR_MARK}]", "[AXS:3:XYZ]", "[FIRMWARE:grblHAL]"]
        return super()._system(line)

    def _rare_fields(self, *, busy: bool) -> list[str]:
        return [*super()._rare_fields(busy=busy), "TLR:0"]


class FakeFluidNC(_Successor):
    banner = "Grbl 3.9 [FluidNC v3.9.1 (noradio) '$' for help]"

    def _system(self, line: str) -> list[str]:
        if line == "$I":
            return [f"[VER:3.9 FluidNC v3.9.1:{SIMULATOR_MARK}]", "[OPT:PHS]", "[MSG: Machine: Turntable]"]
        answer = super()._system(line)
        if line == "$$":
            # The rest is in its configuration file.
            return [setting for setting in answer if re.match(r"\$(10|2[0-3]|3[02]|1\d\d)=", setting)]
        return answer
