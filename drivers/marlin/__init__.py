"""Marlin over a serial port. Checked against transcripts of the 2.1.1 firmware; it has met no physical board."""
