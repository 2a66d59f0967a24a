"""The commands that use a model and hand it over."""

from pathlib import Path

import click

from glaucolab.cli.options import OUTPUT_FILE, model_option, port_option


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="PATH..."
)
@model_option
@click.option("--out", type=OUTPUT_FILE, help="Write the CSV here, not to standard output.")
@click.option(
    "--sheet",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The clinical columns, for a model that needs them.",
)
def predict(paths: tuple[Path, ...], model: str, out: Path | None, sheet: Path | None) -> None:
    """Score image files or folders: one CSV row for each image.

    Rows are written as they are scored. --out replaces only an earlier output of predict.

    \b
    Examples:
      glaucolab predict photos --model builtin
      glaucolab predict new_photos --out scores.csv
      glaucolab predict eye.jpg --model exported_folder
      glaucolab predict new_photos --sheet clinic.xlsx
    """
    from glaucolab.workflows.models import predicting

    predicting.predict(paths, model, out, sheet)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@model_option
@click.option(
    "--with-training-features",
    is_flag=True,
    help="Allow a model that keeps numbers for single training images, as an SVM does.",
)
def export(folder: Path, model: str, with_training_features: bool) -> None:
    """Write a model, its card and its requirements to a folder.

    It works with no store, and by default holds nothing that belongs to one training image.

    \b
    Example:
      glaucolab export glaucoma_model
    """
    from glaucolab.workflows.models import exporting

    name = exporting.export(model, folder, with_training_features)
    click.echo(f"Exported {name} to {folder}.")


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
    from glaucolab.tracking.internals.scoring import scoring_app
    from glaucolab.workflows.models.finding import find_model

    with servers.listen(port) as listener:
        found = find_model(model)
        app = scoring_app(found.load())
        click.echo(f"{found.name} is at http://{servers.HOST}:{port}/invocations. Ctrl-C stops it.")
        servers.serve(app, listener)


COMMANDS = (predict, export, serve)
