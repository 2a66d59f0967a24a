"""From stored runs to a leaderboard. Runs that are not comparable are never ranked together."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from glaucolab._core.errors import UserError
from glaucolab._core.words import some
from glaucolab.evaluation.comparison import ComparedRuns, Estimate
from glaucolab.report import wording
from glaucolab.report.csv_text import from_csv
from glaucolab.report.leaderboard import Entry, Gain, Leaderboard, Table
from glaucolab.tracking.runs.artifacts import (
    place_of_files,
    read_if_stored,
    read_outputs,
    read_text,
)
from glaucolab.tracking.runs.queries import (
    StoredRun,
    configurations,
    experiment_name,
    latest_run,
    resolve_runs,
)
from glaucolab.tracking.schema import (
    AXES,
    KNOWN_MARK,
    Artifact,
    Inputs,
    Kind,
    Tag,
    has_known_images,
    optimism,
    uses_covariates,
)
from glaucolab.workflows.output import Output, page_titled

log = logging.getLogger(__name__)


def compare(run_ids: Sequence[str] = (), experiment: str | None = None) -> Leaderboard:
    """The given runs and sweeps, or else the runs that share the latest one's data and folds."""
    if run_ids and experiment:
        raise UserError("Run ids and --experiment each choose the runs to compare. Give one.")
    if run_ids:
        runs = _named_runs(run_ids)
        chosen = [run for run in runs if _can_be_ranked(run)]
    else:
        latest = latest_run(experiment, or_anyones=True)
        runs = configurations(latest.experiment_id)
        keys = {latest.tags[Tag.COMPARABLE] + mark for mark in ("", KNOWN_MARK)}
        chosen = [run for run in runs if _can_be_ranked(run) and run.tags[Tag.COMPARABLE] in keys]
    if not chosen:
        raise UserError(f"{', '.join(run_ids)}: no finished run to compare. Run it again.")
    chosen, families = _known_last(chosen), defaultdict(list)
    for run in chosen:
        families[run.tags[Tag.COMPARABLE]].append(run)
    notes = _left_out(runs, chosen)
    if len(families) > 1:
        notes.append("The tables differ in data or protocol, so their scores cannot be compared.")
    return Leaderboard([_table(family) for family in families.values()], notes)


def names_evaluations(run_ids: Sequence[str]) -> bool:
    """Whether any of these runs was made by `evaluate`."""
    runs = resolve_runs(run_ids) if run_ids else []
    return any(run.tags.get(Tag.KIND) == Kind.EVALUATION for run in runs)


def best_run(experiment: str | None = None) -> StoredRun:
    """The run at the top of the default leaderboard."""
    latest = latest_run(experiment)
    runs = configurations(latest.experiment_id, {Tag.COMPARABLE: latest.tags[Tag.COMPARABLE]})
    for note in _newer(runs):
        log.warning("%s", note)
    return _ranked(_comparable_with(latest, runs))[0]


def corrected_auc(run: StoredRun) -> Estimate:
    """A finished run's AUC, corrected for its selection among its experiment's comparable runs."""
    runs = ranking_of(run)
    compared = ComparedRuns(read_predictions(run), read_outputs(runs)[0])
    return _corrected(compared, runs, [rival.run_id for rival in runs].index(run.run_id))


def read_predictions(run: StoredRun) -> pd.DataFrame:
    return from_csv(read_text(run, Artifact.PREDICTIONS))


def read_subgroups(run: StoredRun, name: str = Artifact.SUBGROUPS) -> pd.DataFrame | None:
    """Without any column that the set's sheet lacked. None if there are none."""
    if not (text := read_if_stored(run, name)):
        return None
    table = from_csv(text, ("column", "value"))
    table = table[(table["value"] != "unknown").groupby(table["column"]).transform("any")]
    return None if table.empty else table


def page_at(html: Path) -> Output:
    """The file for either kind of report."""
    return Output(html, page_titled("Glaucoma classifiers on "))


def report_writer(html: Path | None, images: bool) -> Callable[[Leaderboard], None]:
    """A function that writes a leaderboard's report to `html`, if there is one."""
    if html is None:
        if images:
            raise UserError("--images puts pictures into the report. Add --html FILE.")
        return lambda board: None
    from glaucolab.report.leaderboard.page import leaderboard_html

    page = page_at(html)
    return lambda board: page.write(leaderboard_html(board, images))


def _corrected(compared: ComparedRuns, runs: Sequence[StoredRun], place: int) -> Estimate:
    """The two intervals are made differently, but a correction for luck must never add any."""
    return compared.corrected_auc(place).at_most(Estimate.of(runs[place].metrics, "auc"))


def _named_runs(run_ids: Sequence[str]) -> list[StoredRun]:
    runs = []
    for run in resolve_runs(run_ids):
        if run.tags.get(Tag.KIND) == Kind.SWEEP:
            runs += configurations(run.experiment_id, {Tag.PARENT: run.run_id})
        elif run.tags.get(Tag.KIND) == Kind.CONFIGURATION:
            runs.append(run)
        else:
            raise UserError(
                f"Run {run.run_id[:8]} ({run.name}) was not cross-validated, so it cannot be "
                "ranked. Give runs or sweeps that `glaucolab run` made."
            )
    return list({run.run_id: run for run in runs}.values())


def runs_in(sweep: StoredRun) -> list[StoredRun]:
    """A sweep's finished runs that are comparable with its latest, best first."""
    runs = configurations(sweep.experiment_id, {Tag.PARENT: sweep.run_id})
    runs = _known_last([run for run in runs if _can_be_ranked(run)])
    return runs and _ranked(_comparable_with(runs[0], runs))


def ranking_of(run: StoredRun) -> list[StoredRun]:
    """The runs of its experiment that are comparable with it, best first."""
    runs = configurations(run.experiment_id, {Tag.COMPARABLE: run.tags[Tag.COMPARABLE]})
    return _ranked(_comparable_with(run, runs))


def _comparable_with(run: StoredRun, runs: Sequence[StoredRun]) -> list[StoredRun]:
    key = run.tags[Tag.COMPARABLE]
    return [other for other in runs if _can_be_ranked(other) and other.tags[Tag.COMPARABLE] == key]


def _known_last(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """A run on images that its network knows must not stand for a sweep of honest methods."""
    return sorted(runs, key=lambda run: has_known_images(run.params))


def _can_be_ranked(run: StoredRun) -> bool:
    return run.is_finished and not run.is_newer


def _ranked(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """Runs that differ only in their threshold tie exactly. The one asked for last comes first."""
    return sorted(
        runs,
        key=lambda run: (run.metrics["auc"], -run.metrics["brier"], run.tags[Tag.ASKED]),
        reverse=True,
    )


def _table(family: Sequence[StoredRun]) -> Table:
    runs = _ranked(family)
    best, (probabilities, predictions) = runs[0], read_outputs(runs)
    images = read_predictions(best)[["image", "label", "group"]]
    compared = ComparedRuns(images, probabilities)
    # Its account of the data is the fullest, and it knows where the images are now.
    latest = max(runs, key=lambda run: run.tags.get(Tag.ASKED, ""))
    experiments = {key: experiment_name(key) for key in {run.experiment_id for run in runs}}
    entries = [
        Entry(
            run.run_id,
            run.name,
            experiments[run.experiment_id],
            run.tags[Tag.COMMAND],
            run.params,
            run.metrics,
            bool(tied),
            place_of_files(run),
        )
        for run, tied in zip(runs, compared.tied_with(0), strict=True)
    ]
    clinical = {run.run_id: _data(run) for run in runs if uses_covariates(run.params)}
    data = _data(latest)
    if disguises := [said for own in clinical.values() for said in own["disguises"]]:
        data["cautions"] = list(dict.fromkeys([*data.get("cautions", []), *disguises]))
    subgroups = {
        "Cross-validation": read_subgroups(best),
        "Test set": read_subgroups(best, Artifact.TEST_SUBGROUPS),
    }
    return Table(
        comparable=best.tags[Tag.COMPARABLE],
        data=data,
        protocol=best.tags[Tag.PROTOCOL],
        optimism=optimism(best.params),
        demo=any(run.is_tagged(Tag.DEMO) for run in runs),
        axes=AXES,
        entries=entries,
        images=images,
        probabilities=probabilities,
        predictions=predictions,
        corrected=_corrected(compared, runs, 0) if len(runs) > 1 else None,
        difference=compared.difference(0, 1) if len(runs) == 2 else None,
        gains=list(_gains(entries, clinical, compared)),
        subgroups={name: table for name, table in subgroups.items() if table is not None},
    )


def _data(run: StoredRun) -> dict[str, Any]:
    return dict(json.loads(read_text(run, Artifact.DATA)))


def _gains(
    entries: Sequence[Entry], clinical: Mapping[str, Mapping[str, Any]], compared: ComparedRuns
) -> Iterator[Gain]:
    """Each run on both inputs, against the runs that lack one of them and are otherwise alike."""

    def setup(entry: Entry, of: str) -> object:
        if of == Inputs.COVARIATES:  # By their aggregates, since the sheet may have changed.
            return clinical[entry.run_id]["covariates"], entry.params["seed"]
        unrelated = "inputs", "data.", "tracking.", "tuned."
        return {key: value for key, value in entry.params.items() if not key.startswith(unrelated)}

    inputs = [entry.params.get("inputs", Inputs.IMAGE) for entry in entries]
    for place, both in enumerate(entries):
        for over in (Inputs.COVARIATES, Inputs.IMAGE) if inputs[place] == Inputs.BOTH else ():
            for other, alone in enumerate(entries):
                if inputs[other] == over and setup(alone, over) == setup(both, over):
                    yield Gain(both, alone, over, compared.difference(place, other))
                    break


def _left_out(runs: Sequence[StoredRun], chosen: Sequence[StoredRun]) -> list[str]:
    shown, tags = {run.run_id for run in chosen}, chosen[0].tags

    def reason(run: StoredRun) -> str:
        if not run.is_finished:
            return f"not finished ({run.status})"
        if run.tags[Tag.DATA] != tags[Tag.DATA]:
            return f"on other data ({run.tags[Tag.DATA]})"
        if run.tags[Tag.PROTOCOL] != tags[Tag.PROTOCOL]:
            return f"under another protocol ({run.tags[Tag.PROTOCOL]})"
        return f"on other images, labels or groups of {run.tags[Tag.DATA]}"

    reasons = Counter(reason(run) for run in runs if run.run_id not in shown and not run.is_newer)
    counts = "; ".join(f"{wording.runs(count)} {why}" for why, count in reasons.most_common())
    return [f"Left out: {counts}."] * bool(reasons) + _newer(runs)


def _newer(runs: Sequence[StoredRun]) -> list[str]:
    ids = [run.run_id[:8] for run in runs if run.is_newer]
    return (
        [f"Left out until you upgrade glaucolab, for a newer format: {some(ids)}."] if ids else []
    )
