"""The commands that start work or a server."""

import sys
from contextlib import AbstractContextManager, nullcontext

import click

from glaucolab.cli.options import port_option


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def run(arguments: tuple[str, ...]) -> None:
    """Evaluate one configuration, or a sweep of them."""
    with _looking_ahead(arguments):
        from glaucolab.workflows.training.application import Application

        application = Application(arguments)
        application.start()
    if not application.has_swept:
        return
    from glaucolab.report.leaderboard.text import leaderboard_text
    from glaucolab.workflows.compare import compare
    from glaucolab.workflows.training.sweep import finished_runs, require_success

    if finished := finished_runs(application.outcomes):
        board = compare(finished)
        click.echo(leaderboard_text(board, "table"))
        for first in (table.entries[0] for table in board.tables):
            click.echo(f"Files of {first.short_id}: {first.files}")
    require_success(application.outcomes)


def _looking_ahead(arguments: tuple[str, ...]) -> AbstractContextManager[None]:
    """Worth a process only while the libraries have yet to be loaded."""
    from glaucolab.data.head_start import head_start

    paths = [word.removeprefix("data.path=") for word in arguments if word.startswith("data.path=")]
    return head_start(paths[-1]) if paths and "mlflow" not in sys.modules else nullcontext()


@click.command()
@port_option(5000)
def ui(port: int) -> None:
    """Open the store in MLflow's UI, on this machine only.

    \b
    Example:
      glaucolab ui --port 5001
    """
    from glaucolab.tracking import servers
    from glaucolab.tracking.internals.ui import ui_app
    from glaucolab.tracking.location import is_server, store_uri, without_passwords

    if is_server():
        click.echo(f"The store is a server with a UI of its own: {without_passwords(store_uri())}")
        return
    with servers.listen(port) as listener:
        app = ui_app()
        click.echo(f"The UI is up until Ctrl-C, at\nhttp://{servers.HOST}:{port}")
        servers.serve(app, listener)


COMMANDS = (run, ui)
