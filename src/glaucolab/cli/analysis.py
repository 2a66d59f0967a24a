"""The commands that look at data and at runs."""

from pathlib import Path

import click

from glaucolab.cli.options import OUTPUT_FILE, data_arguments, model_option


@click.command()
@data_arguments
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table")
@click.option("--html", type=OUTPUT_FILE, help="Also write a page that shows the pairs' pictures.")
def audit(
    path: str, labels: str | None, keys: tuple[str, ...], form: str, html: Path | None
) -> None:
    """Find duplicates, conflicts and shortcuts in a data set.

    \b
    Examples:
      glaucolab audit photos --html audit.html
      glaucolab audit photos --labels labels.xlsx data.subgroups=camera
    """
    from glaucolab.report.audit import audit_json, audit_text
    from glaucolab.workflows.auditing import audit_source, audit_writer
    from glaucolab.workflows.training.overrides import data_source

    write_page = audit_writer(html)
    findings = audit_source(data_source(path, labels, keys))
    click.echo(audit_json(findings) if form == "json" else audit_text(findings))
    write_page(findings)


@click.command()
@click.argument("run_ids", nargs=-1, metavar="[RUN_ID]...")
@click.option("--experiment", metavar="NAME", help="By default, that of the latest run.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "markdown", "latex"]),
    default="table",
)
@click.option("--html", type=OUTPUT_FILE, help="Also write a report, as one page.")
@click.option("--images", is_flag=True, help="Show patients' pictures in the report.")
@click.option("--outside", is_flag=True, help="Compare the results on outside sets instead.")
def compare(
    run_ids: tuple[str, ...],
    experiment: str | None,
    form: str,
    html: Path | None,
    images: bool,
    outside: bool,
) -> None:
    """Rank the runs that are comparable with the latest one.

    With --outside, or with ids that `evaluate` gave, it shows models on outside sets, unranked.

    \b
    Examples:
      glaucolab compare --html report.html
      glaucolab compare 3fa85f64 9b1deb4d     # two runs: is the difference real?
      glaucolab compare --outside             # each model on each outside set
    """
    from glaucolab.report.leaderboard.text import leaderboard_text
    from glaucolab.workflows import compare as workflow
    from glaucolab.workflows.compare import report_writer

    if outside or workflow.names_evaluations(run_ids):
        from glaucolab.report.outside import outside_text
        from glaucolab.workflows.outside import compare_outside

        click.echo(outside_text(compare_outside(run_ids, experiment, html, images), form))
        return
    write_page = report_writer(html, images)
    board = workflow.compare(run_ids, experiment)
    click.echo(leaderboard_text(board, form))
    write_page(board)


@click.command()
@data_arguments
@model_option
def evaluate(path: str, labels: str | None, keys: tuple[str, ...], model: str) -> None:
    """Score a finished model on another labelled set.

    The threshold stays as it was trained. The result is a run of its own, with test_* metrics.

    \b
    Example:
      glaucolab evaluate other_hospital --model models:/glaucoma/3
    """
    from glaucolab._core.words import counted
    from glaucolab.report.card import metrics_table
    from glaucolab.report.scored import subgroups_grid
    from glaucolab.tracking.runs.artifacts import place_of_files
    from glaucolab.tracking.runs.queries import resolve_run
    from glaucolab.tracking.schema import Artifact, Tag
    from glaucolab.workflows.compare import read_subgroups
    from glaucolab.workflows.models import evaluating
    from glaucolab.workflows.training.overrides import data_source

    run_id, metrics = evaluating.evaluate(data_source(path, labels, keys), model)
    run = resolve_run(run_id)
    images = counted(int(metrics.get("test_images", 0)), "image")
    mark = ", optimistic" * run.is_tagged(Tag.OPTIMISTIC)
    views = {"test_": f"By image ({images}{mark})", "test_patient_": "By patient"}
    views["test_original_"] = "On the original labels"
    click.echo(metrics_table(metrics, views))
    if (subgroups := read_subgroups(run, Artifact.TEST_SUBGROUPS)) is not None:
        click.echo("\n" + subgroups_grid({"": subgroups}, "the set").terminal())
    click.echo(f"\nFiles of {run_id[:8]}: {place_of_files(run)}")
    click.echo(
        f"Left out: {metrics['test_overlap']:.0f} shared with training, "
        f"{metrics['test_unscored']:.0f} with no answer. Recorded as run {run_id}."
    )


@click.command()
@data_arguments
@model_option
@click.option("--sensitivity", type=float, metavar="SHARE", help="Aim the threshold at this.")
@click.option("--specificity", type=float, metavar="SHARE", help="Or aim it at this.")
@click.option(
    "--prevalence",
    type=float,
    metavar="SHARE",
    help="Of glaucoma where the model will be used. By default, that among the labels.",
)
def adapt(
    path: str, labels: str | None, keys: tuple[str, ...], model: str, **shares: float | None
) -> None:
    """Fit a finished model to a site's labelled images.

    It takes ten images, and about thirty do well. The result is a run, which promote takes.

    \b
    Examples:
      glaucolab adapt our_clinic
      glaucolab adapt our_clinic --model exported_folder --sensitivity 0.9 --prevalence 0.04
    """
    from glaucolab.report import adaptation
    from glaucolab.report.card import metrics_table
    from glaucolab.workflows.models import adapting

    run_id, metrics = adapting.adapt(path, labels, keys, model, **shares)
    click.echo(metrics_table(metrics, adaptation.VIEWS) + "\n")
    click.echo("\n".join(adaptation.verdict(metrics)))
    click.echo(
        f"Fitted to {metrics['images']:.0f} images. Left out: {metrics['overlap']:.0f} shared with "
        f"training, {metrics['unscored']:.0f} with no answer.\n"
        f"Use it with --model runs:/{run_id[:8]}/model, or `glaucolab promote {run_id[:8]}`."
    )


@click.command()
@click.argument("folder", type=click.Path(readable=False, path_type=Path))
@click.argument("run_ids", nargs=-1, metavar="[RUN_ID]...")
@click.option(
    "--prevalence",
    type=float,
    help="The share with glaucoma that predictive values assume. [0.035]",
)
def report(folder: Path, run_ids: tuple[str, ...], prevalence: float | None) -> None:
    """Write the methods, tables and figures for a paper.

    They are about the first run given, or else the best, on its own data and on its outside sets.
    Further runs are compared with it.

    \b
    Examples:
      glaucolab report paper
      glaucolab report paper 3fa85f64 9b1deb4d --prevalence 0.1
    """
    from glaucolab.report.grids import text_of
    from glaucolab.report.scored import cautions
    from glaucolab.workflows.paper import write_paper

    paper, files = write_paper(folder, run_ids, prevalence)
    for result in paper.results:
        click.echo(text_of(f"{result.run_id[:8]}: {result.model}, on {result.title}"))
    for caution in cautions(paper.results):
        click.echo(caution)
    click.echo(f"Wrote {len(files)} files. Start with {files[0]}.")


COMMANDS = (audit, compare, evaluate, adapt, report)
