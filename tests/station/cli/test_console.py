import time

from station.cli.console import shown_progress


def test_a_slow_first_item_does_not_count_towards_the_time_left(monkeypatch, capsys):
    now = 0.0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    with shown_progress() as progress:
        for done in range(12):
            now = done and 59.0 + done
            progress("Masking", done, 71)
    assert capsys.readouterr().err == "Masking: 1/71\nMasking: 11/71, 0:01:00 left\n"
