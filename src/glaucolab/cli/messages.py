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
    click.echo(f"Error: {without_passwords(text)}", err=True)
