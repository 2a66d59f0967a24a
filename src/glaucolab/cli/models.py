"""The commands that use a model and hand it over."""

from pathlib import Path

import click

from glaucolab.cli.options import OUTPUT_FILE, model_option, port_option
from glaucolab.errors import UserError


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH..."
)
@model_option
@click.option("--out", type=OUTPUT_FILE, help="Write the CSV here, not to standard output.")
def predict(paths: tuple[Path, ...], model: str, out: Path | None) -> None:
    """Score image files or folders: one CSV row for each image.

    \b
    Examples:
      glaucolab predict new_photos --out scores.csv
      glaucolab predict eye.jpg --model exported_folder
    """
    from glaucolab.report.csv_text import to_csv
    from glaucolab.workflows import predicting

    table = predicting.predict(paths, model)
    if out:
        out.write_text(to_csv(table), encoding="utf-8")
    else:
        click.echo(to_csv(table), nl=False)
    if unreadable := predicting.unreadable(table):
        raise UserError(f"{unreadable} of {len(table)} images could not be read. See their status.")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@model_option
def export(folder: Path, model: str) -> None:
    """Write a model, its card and its requirements to a folder.

    It holds no patients' file names or pixels, and works with no store.

    \b
    Example:
      glaucolab export glaucoma_model
    """
    from glaucolab.workflows import exporting

    click.echo(f"Exported {exporting.export(model, folder)} to {folder}.")


@click.command()
@model_option
@port_option(5001)
def serve(model: str, port: int) -> None:
    """Start MLflow's scoring server, on this machine only.

    \b
    Example:
      glaucolab serve --model models:/glaucoma/3 --port 8000
    """
    from glaucolab.tracking import servers
    from glaucolab.workflows.locating import find_model

    with servers.listen(port) as listener:
        found = find_model(model)
        found.load()
        app = servers.scoring_app(found.folder)
        click.echo(f"{found.name} is at http://{servers.HOST}:{port}/invocations. Ctrl-C stops it.")
        servers.serve(app, listener)


COMMANDS = (predict, export, serve)
