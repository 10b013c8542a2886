"""Serial ports as Windows and macOS present them."""

import errno
import sys

import pytest
import serial

from station.drivers.clock import SystemClock
from station.drivers.devices import LinkLost
from station.drivers.discovery import lock_key
from station.drivers.serial_link import SerialLink, open_serial


@pytest.mark.parametrize(
    ("cause", "said"),
    [
        ("FileNotFoundError(2, 'Das System kann die angegebene Datei nicht finden.', None, 2)", "no such port"),
        ("PermissionError(13, 'Access is denied.', None, 5)", "close other programs"),
        ("OSError(22, 'The semaphore timeout period has expired.', None, 121)", "semaphore"),
    ],
)
def test_windows_reasons_for_not_opening_are_understood(cause, said):
    def refuse(port, baud):
        raise serial.SerialException(f"could not open port {port!r}: {cause}")

    with pytest.raises(LinkLost, match=f"COM10: .*{said}"):
        SerialLink("COM10", 115200, SystemClock(), refuse)


def test_the_spellings_of_a_port_share_a_lock():
    assert lock_key("com10") == lock_key(r"\\.\COM10") != lock_key("COM1")
    if sys.platform != "win32":
        assert lock_key("/dev/tty.usbserial-1") == lock_key("/dev/cu.usbserial-1") != lock_key("/dev/cu.usbserial-2")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal that takes any baud rate")
def test_dtr_stays_up_where_an_odd_rate_forbids_further_changes(monkeypatch):
    import os
    import termios

    ours, theirs = os.openpty()
    modes, change = termios.tcgetattr(theirs), termios.tcsetattr
    modes[2] |= termios.HUPCL
    change(theirs, termios.TCSANOW, modes)
    odd_rates = []

    def as_macos(*arguments):
        if odd_rates:
            raise termios.error(errno.EINVAL, "Invalid argument")
        change(*arguments)

    monkeypatch.setattr(serial.Serial, "_set_special_baudrate", lambda _, baud: odd_rates.append(baud))
    monkeypatch.setattr(termios, "tcsetattr", as_macos)
    open_serial(os.ttyname(theirs), 250000).close()
    assert odd_rates == [250000] and not termios.tcgetattr(theirs)[2] & termios.HUPCL
    os.close(ours)
    os.close(theirs)
