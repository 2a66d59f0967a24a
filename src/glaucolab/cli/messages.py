"""Standard error holds our own short messages, and no library's."""

import logging
import os
import warnings

import click

from glaucolab.errors import describe_error
from glaucolab.tracking.location import without_passwords


def configure_messages() -> None:
    ours = logging.getLogger("glaucolab")
    if ours.handlers:
        return
    ours.addHandler(logging.StreamHandler())
    ours.setLevel(logging.INFO)
    ours.propagate = False
    if not os.environ.get("GLAUCOLAB_DEBUG"):
        warnings.simplefilter("ignore")
        logging.getLogger().addHandler(logging.NullHandler())


def say_error(error: BaseException | str) -> None:
    text = error if isinstance(error, str) else describe_error(error)
    click.echo(f"Error: {without_passwords(_with_notes(text, error))}", err=True)


def say_interrupted(interrupt: BaseException) -> None:
    """Click turns Ctrl-C into an error of its own, whose cause holds the notes."""
    click.echo(_with_notes("Interrupted.", interrupt.__cause__ or interrupt), err=True)


def _with_notes(text: str, error: object) -> str:
    """Work that is stopped notes on the error what it has kept."""
    return " ".join([text, *getattr(error, "__notes__", ())])
