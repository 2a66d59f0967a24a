"""The command that shows each eye, for a clinician to check."""

from pathlib import Path

import click

from glaucolab.cli.options import port_option


@click.command()
@click.argument("target", required=False, metavar="[RUN_ID|PATH]")
@click.argument("keys", nargs=-1, metavar="[data.KEY=VALUE]...")
@click.option(
    "--model", metavar="URI", help="Scores the folder; by default, the champion. As for predict."
)
@click.option("--labels", metavar="FILE", help="The label sheet, if it is elsewhere.")
@click.option(
    "--sheet",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The clinical columns, for a model that needs them.",
)
@click.option("--grader", metavar="NAME", help="Who grades. By default, your login name.")
@click.option(
    "--verdicts",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The .jsonl file for the verdicts, if they cannot go into the data folder.",
)
@port_option(5002)
def review(
    target: str | None,
    keys: tuple[str, ...],
    model: str | None,
    labels: str | None,
    sheet: Path | None,
    grader: str | None,
    verdicts: Path | None,
    port: int,
) -> None:
    """Look at each eye in a browser, see what moved its score, and grade it.

    It shows a run's held-out answers (by default, the best run's), or a model's answers for a
    folder. The pages are served on this machine only.

    \b
    Examples:
      glaucolab review 3fa85f64
      glaucolab review new_photos --model builtin --grader "Dr Okafor"
    """
    from glaucolab._core.parallel import one_thread_each
    from glaucolab._core.words import counted
    from glaucolab.tracking import servers
    from glaucolab.tracking.runs.owner import this_user
    from glaucolab.web.app import review_app
    from glaucolab.workflows.review.opening import material_for
    from glaucolab.workflows.review.session import Review

    with servers.listen(port) as listener, one_thread_each():
        material = material_for(target, model, labels, keys, sheet)
        opened = Review(material, grader or this_user(), verdicts and verdicts.absolute())
        for caution in [*material.cautions, *opened.obstacles()]:
            click.echo(caution, err=True)
        click.echo(f"{material.origin}, for {counted(len(material.eyes), 'image')}.")
        click.echo(f"The review is up until Ctrl-C, at\nhttp://{servers.HOST}:{port}")
        with opened.filling():
            servers.serve(review_app(opened), listener)


COMMANDS = (review,)
