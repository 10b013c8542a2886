"""GRBL 1.1 over a serial port. Checked against transcripts of the 1.1h firmware; it has met no physical board."""
