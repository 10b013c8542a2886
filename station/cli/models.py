"""Commands that train models and use them."""

import typer

commands = typer.Typer()
