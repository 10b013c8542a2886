"""Commands that bring frames in, list them and take them out."""

import typer

commands = typer.Typer()
