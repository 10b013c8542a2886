"""A stand-in for GRBL 1.1h, byte for byte where the tests replay recordings of the real firmware.

Left out: arcs, jogging, probing, overrides, sleep, start-up blocks and coordinate systems other than G54.
"""

import math
from collections.abc import Mapping, Sequence

from station.drivers.devices import SIMULATOR_MARK
from station.simulators.grbl_language import RIG_SETTINGS, Refusal, listed, parse_block, parse_setting, significant
from station.simulators.grbl_machine import AXES, PLANNER_BLOCKS, Alarm, Machine
from station.simulators.steppers import Motor, Steppers
from station.simulators.waiting import Waiting, until
from station.simulators.world import Quantity

BUFFER_BYTES = 128
BOOT_S = 0.028
ALARM_S = 0.5


class FakeGrbl:
    halted = False
    banner = "Grbl 1.1h ['$' for help]"

    def __init__(
        self,
        motors: Mapping[str, Motor],
        *,
        settings: Mapping[int, float] = RIG_SETTINGS,
        pwm_lamp: Quantity | None = None,
        relay_lamp: Quantity | None = None,
    ) -> None:
        self.machine = Machine(settings, motors, pwm_lamp or Quantity(), relay_lamp or Quantity())
        self.output = bytearray()
        self._buffer = bytearray()
        self._task: Waiting = iter(())
        self._wake_s = math.inf
        self._locked = self._homing = self._deaf = self._owes_reply = self._owes_report = False
        self._until_offset = self._until_outputs = 0

    @property
    def next_event_s(self) -> float:
        return min(self._wake_s, self.machine.steppers.next_event_s)

    @property
    def steppers(self) -> Steppers:
        return self.machine.steppers

    def trip(self, *, collision: bool) -> None:
        """A stock board has no input for an emergency stop, so that is wired in with the limit switches."""
        self._start(self._serve(Alarm(1)))

    def power_up(self) -> None:
        """As when its port is opened or its power blips: wherever the axes stand becomes zero."""
        self.machine.reset()
        self.machine.steppers.recount((0, 0, 0))
        self._locked, self._owes_reply = bool(self.machine.settings[22]), False
        self._start(self._serve())

    def advance(self, time_s: float) -> None:
        while (event_s := self.next_event_s) <= time_s:
            self.machine.now = event_s
            self._work()
        self.machine.now = time_s

    def receive(self, data: bytes) -> None:
        if b"?" in data and not self._deaf:
            # Homing does not look at the line until it has ended.
            self._owes_report = self._homing
            if not self._homing:
                self._report()
        for byte in data.replace(b"?", b""):
            if byte == 0x18:
                lost = 6 if self._homing else 3 if self.machine.steppers.moving else None
                self._start(self._serve(Alarm(lost) if lost else None))
            elif byte in b"!~":
                self._hold(byte == ord("!"))
            elif byte < 0x80 and len(self._buffer) < BUFFER_BYTES:
                self._buffer.append(byte)
                if byte in b"\r\n" or len(self._buffer) == BUFFER_BYTES:
                    self._work()

    def _say(self, *lines: str) -> None:
        self.output += "".join(f"{line}\r\n" for line in lines).encode()

    def _start(self, task: Waiting) -> None:
        self._task = task
        self._work()

    def _work(self) -> None:
        self.machine.steppers.advance(self.machine.now)
        if self.machine.steppers.tripped:
            self._task = self._serve(Alarm(1))
        try:
            self._wake_s = next(self._task, math.inf)
        except Alarm as alarm:
            self._start(self._serve(alarm))

    def _hold(self, wanted: bool) -> None:
        steppers = self.machine.steppers
        if wanted and not (self._locked or self._homing):
            steppers.hold(self.machine.now)
        elif not steppers.moving:
            steppers.held = False
        self._work()

    def _serve(self, alarm: Alarm | None = None) -> Waiting:
        """The firmware's life from a reset or an alarm on."""
        machine = self.machine
        machine.reset()
        self._deaf, self._homing, self._owes_report = True, False, False
        if alarm:
            self._locked = True
            self._say(str(alarm))
            yield from machine.pause(ALARM_S)
            if alarm.critical:
                self._say("[MSG:Reset to continue]")
                return
        if self._owes_reply:
            self._reply("ok")
        yield from machine.pause(BOOT_S)
        self._buffer.clear()
        self._deaf, self._until_offset, self._until_outputs = False, 0, 0
        self._say("", self.banner)
        if machine.settings[21] and machine.closed_switches:
            self._locked = True
            self._say("[MSG:Check Limits]")
        if self._locked:
            self._say("[MSG:'$H'|'$X' to unlock]")
        line = ""
        while True:
            yield from until(lambda: self._buffer and not machine.steppers.held)
            if (letter := chr(self._buffer.pop(0))) not in "\r\n":
                line += letter
                continue
            self._owes_reply = True
            try:
                yield from self._execute(significant(line))
                self._reply("ok")
            except Refusal as refusal:
                self._reply(str(refusal))
            line = ""

    def _reply(self, line: str) -> None:
        self._owes_reply = False
        self._say(line)

    def _execute(self, line: str) -> Waiting:
        machine = self.machine
        if axes := self._homing_axes(line):
            if not machine.settings[22]:
                raise Refusal(5)
            self._homing = True
            yield from machine.home(axes)
            if self._owes_report:
                self._report()
            self._owes_report = self._homing = False
            self._locked &= axes != AXES
        elif line.startswith("$"):
            self._say(*self._system(line))
        elif line:
            if self._locked:
                raise Refusal(9)
            block, offset, outputs = parse_block(line), machine.offset, self._outputs()
            yield from machine.run(block)
            if machine.offset != offset:
                self._until_offset = 0
            if self._outputs() != outputs:
                self._until_outputs = 0
            if "end" in block.codes:
                self._say("[MSG:Pgm End]")

    def _homing_axes(self, line: str) -> str:
        return AXES if line == "$H" else ""

    def _system(self, line: str) -> list[str]:
        machine = self.machine
        if line == "$G":
            return [f"[GC:{' '.join(machine.modes.values())} T0 F{machine.feed:.0f} S{machine.speed:.0f}]"]
        if line == "$X":
            was_locked, self._locked = self._locked, False
            return ["[MSG:Caution: Unlocked]"] if was_locked else []
        if machine.steppers.moving:
            raise Refusal(8)
        if line == "$$":
            return listed(machine.settings)
        if line == "$I":
            return [f"[VER:1.1h.20190830:{SIMULATOR_MARK}]", f"[OPT:V,{PLANNER_BLOCKS},{BUFFER_BYTES}]"]
        if line == "$#":
            unused = dict.fromkeys(("G55", "G56", "G57", "G58", "G59", "G28", "G30"), (0.0, 0.0, 0.0))
            stored: dict[str, Sequence[float]] = {"G54": machine.g54, **unused, "G92": machine.g92}
            offsets = [f"[{name}:{self._lengths(values)}]" for name, values in stored.items()]
            return [*offsets, f"[TLO:{self._lengths([0])}]", f"[PRB:{self._lengths([0, 0, 0])}:0]"]
        if line.startswith(("$H", "$J", "$N", "$S", "$C", "$R")):
            raise Refusal(3)
        number, value = parse_setting(line, machine.settings)
        machine.settings[number] = value
        machine.steppers.hard_limits = bool(machine.settings[21])
        if number == 13:
            self._until_offset = 0
        return []

    def _outputs(self) -> tuple[str, str, float]:
        return self.machine.modes["spindle"], self.machine.modes["coolant"], self.machine.speed

    def _lengths(self, values: Sequence[float]) -> str:
        inches = self.machine.settings[13]
        return ",".join(f"{value / 25.4:z.4f}" if inches else f"{value:z.3f}" for value in values)

    def _report(self) -> None:
        machine, steppers = self.machine, self.machine.steppers
        state = "Run" if steppers.moving else "Idle"
        state = f"Hold:{steppers.moving:d}" if steppers.held else state
        fields = ["Home" if self._homing else "Alarm" if self._locked else state]
        if int(machine.settings[10]) & 1:
            fields.append(f"MPos:{self._lengths(machine.position)}")
        else:
            work = [value - shift for value, shift in zip(machine.position, machine.offset, strict=True)]
            fields.append(f"WPos:{self._lengths(work)}")
        if int(machine.settings[10]) & 2:
            fields.append(f"Bf:{PLANNER_BLOCKS - len(steppers.queue)},{BUFFER_BYTES - len(self._buffer)}")
        feed = 60 * steppers.speed(machine.now) / machine.settings[100]
        fields.append(f"FS:{feed:.{1 if machine.settings[13] else 0}f},{machine.spindle_speed:.0f}")
        if machine.closed_switches:
            fields.append(f"Pn:{machine.closed_switches}")
        self._say(f"<{'|'.join(fields + self._rare_fields(busy=state != 'Idle'))}>")

    def _rare_fields(self, *, busy: bool) -> list[str]:
        """The offset and the outputs come in a few reports only, and never in the same one."""
        fields = []
        self._until_offset -= 1
        if self._until_offset < 0:
            self._until_offset = 29 if busy else 9
            self._until_outputs = max(self._until_outputs, 1)
            fields.append(f"WCO:{self._lengths(self.machine.offset)}")
        self._until_outputs -= 1
        if self._until_outputs < 0:
            self._until_outputs = 19 if busy else 9
            spindle, coolant, _ = self._outputs()
            lit = {"M3": "S", "M4": "C"}.get(spindle, "") * bool(self.machine.spindle_speed) + "F" * (coolant == "M8")
            fields.append("Ov:100,100,100" + (f"|A:{lit}" if lit else ""))
        return fields
