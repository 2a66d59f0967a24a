"""Arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

from glaucolab.workflows.models.defaults import ALIAS, BUILTIN, CHAMPION, MODEL_NAME

Command = Callable[..., None]


# `workflows.output.Output` decides whether it may be written.
OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)

model_option = click.option(
    "--model",
    default=CHAMPION,
    show_default=True,
    metavar="URI",
    help=f"{BUILTIN} for the ready model, a registered model, runs:/RUN_ID/model, or an export.",
)


def alias_options(command: Command) -> Command:
    name = click.option("--name", default=MODEL_NAME, show_default=True, help="Registered model.")
    return name(click.option("--alias", default=ALIAS, show_default=True)(command))


def data_arguments(command: Command) -> Command:
    keys = click.argument("keys", nargs=-1, metavar="[data.KEY=VALUE]...")
    labels = click.option("--labels", metavar="FILE", help="The label sheet, if it is elsewhere.")
    return click.argument("path")(keys(labels(command)))


def port_option(default: int) -> Callable[[Command], Command]:
    return click.option("--port", type=click.IntRange(1, 65535), default=default, show_default=True)
