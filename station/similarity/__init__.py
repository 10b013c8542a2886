"""Ranking images, line plots and the shots of videos against a query."""
