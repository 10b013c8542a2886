from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.calibration.pose import Pose
from station.workspace import journal
from station.workspace.records import Event, Frame, Withdrawal

ENTRIES = [
    Event(event="start", time=datetime(2020, 1, 1, tzinfo=UTC)),
    Frame(file="frames/a.png", sha256="0", width=4, height=3, source="real", light="grün", pose=Pose(phi_y=4.5)),
    Withdrawal(withdrawn="frames/a.png", reason="blurred"),
]
quick = settings(derandomize=True, deadline=None, max_examples=60)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("journal") / "journal.jsonl"


def written(path, entries):
    path.write_bytes(b"")
    journal.append(path, entries)
    return path.read_bytes()


@quick
@given(st.text())
def test_any_text_is_read_back(path, text):
    entries = [*ENTRIES, Withdrawal(withdrawn="frames/a.png", reason=text)]
    written(path, entries)
    assert journal.read(path) == journal.Journal(entries, [])


def test_a_journal_torn_at_any_byte_keeps_its_whole_lines_and_can_go_on(path):
    data = written(path, ENTRIES)
    for length in range(len(data) + 1):
        path.write_bytes(data[:length])
        whole = ENTRIES[: data[:length].count(b"\n")]
        assert journal.read(path) == journal.Journal(whole, [])
        journal.append(path, ENTRIES[:1])
        assert journal.read(path) == journal.Journal([*whole, ENTRIES[0]], [])


@quick
@given(st.data(), st.integers(1, 255))
def test_a_changed_byte_is_noticed_and_never_gives_a_false_entry(path, choices, change):
    data = bytearray(written(path, ENTRIES))
    data[choices.draw(st.integers(0, len(data) - 2))] ^= change
    path.write_bytes(data)
    found = journal.read(path)
    assert found.damaged_lines
    assert found.entries
    assert all(entry in ENTRIES for entry in found.entries)


def test_line_ends_converted_by_a_copy_are_harmless(path):
    path.write_bytes(written(path, ENTRIES).replace(b"\n", b"\r\n"))
    assert journal.read(path) == journal.Journal(ENTRIES, [])
