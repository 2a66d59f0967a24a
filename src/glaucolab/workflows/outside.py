"""From stored runs to each model's results on each set, for `compare` and for a paper."""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from glaucolab._core.errors import UserError
from glaucolab._core.words import some
from glaucolab.model.storage.runtime.answers import DEMO
from glaucolab.report.csv_text import from_csv
from glaucolab.report.names import model_names
from glaucolab.report.scored import Scored
from glaucolab.tracking.runs.artifacts import read_if_stored, read_text
from glaucolab.tracking.runs.evaluations import (
    Evaluation,
    all_evaluations,
    evaluations_of,
    origin_of,
    tests_in,
)
from glaucolab.tracking.runs.queries import StoredRun, configurations, resolve_runs, stored_run
from glaucolab.tracking.schema import Artifact, Kind, Param, Tag, is_unchecked, optimism
from glaucolab.workflows.compare import page_at, read_predictions, read_subgroups
from glaucolab.workflows.models.defaults import BUILTIN

# The run that trained a model, or else the model's address; and one of its evaluations.
Tested = tuple[str, Evaluation]

log = logging.getLogger(__name__)


def compare_outside(
    run_ids: Sequence[str], experiment: str | None, html: Path | None, images: bool
) -> list[Scored]:
    """The outside results of the given runs in the order given, or else all, oldest first."""
    if run_ids and experiment:
        raise UserError("Run ids and --experiment each choose the runs to compare. Give one.")
    if images:
        raise UserError("The report of outside results shows no pictures. Leave out --images.")
    page = page_at(html) if html else None
    if run_ids:
        tested = [each for run in resolve_runs(run_ids) for each in _required_tests(run)]
    else:
        tested = [(model_of(found), found) for found in all_evaluations(experiment)]
    if not tested:
        raise UserError(
            "No model has been tested on an outside set. Test one with `glaucolab evaluate`."
        )
    results = read_outside(tested, name_models([model for model, _ in tested]))
    if page:
        from glaucolab.report.outside import outside_html

        page.write(outside_html(results))
    return results


def tests_of(run: StoredRun) -> list[Tested]:
    """An evaluation itself, or all those of the model of a run or of each run of a sweep."""
    if run.tags.get(Tag.KIND) == Kind.SWEEP:
        runs = configurations(run.experiment_id, {Tag.PARENT: run.run_id})
        return [each for child in reversed(runs) for each in tests_of(child)]
    if not run.is_finished:
        return []
    if run.tags.get(Tag.KIND) == Kind.CONFIGURATION:
        return [(run.run_id, found) for found in evaluations_of(run.run_id) if found.is_exact]
    return [(model_of(found), found) for found in tests_in(run.run_id)]


def model_of(evaluation: Evaluation) -> str:
    address = evaluation.run.params.get(Param.MODEL, "")
    return address if address.startswith(f"{BUILTIN}:") else origin_of(evaluation) or address


def training_run(model: str) -> StoredRun | None:
    """The run behind what `model_of` gives, if this store has it and can read it."""
    run = stored_run(model) if len(model) == 32 and model.isalnum() else None
    return run if run and not run.is_newer else None


def name_models(models: Sequence[str]) -> dict[str, str]:
    """A plain name for each. One whose run is not here keeps its address, or its run's id."""
    runs = {model: run.params for model in dict.fromkeys(models) if (run := training_run(model))}
    return {model: model for model in models} | model_names(runs)


def read_inside(run: StoredRun, model: str, data: str) -> Scored:
    """A run's cross-validation."""
    return Scored(
        model,
        data,
        run.run_id,
        run.run_id,
        is_outside=False,
        metrics={key: value for key, value in run.metrics.items() if not key.startswith("test_")},
        rows=read_predictions(run),
        account=json.loads(read_text(run, Artifact.DATA)),
        patients=_table(run, Artifact.PATIENT_PREDICTIONS),
        subgroups=read_subgroups(run),
        marks=[mark for mark in (Tag.DEMO, Tag.OPTIMISTIC) if run.is_tagged(mark)]
        + ["overlap unchecked"] * is_unchecked(run.params),
        optimism=optimism(run.params),
    )


def read_outside(tested: Sequence[Tested], names: Mapping[str, str]) -> list[Scored]:
    """Of a model's evaluations on one set, the last that was checked for overlap stands."""
    chosen: dict[tuple[str, str], Evaluation] = {}
    for model, found in tested:
        earlier = chosen.setdefault((model, found.digest), found)
        if found.is_checked or not earlier.is_checked:
            chosen[model, found.digest] = found
    kept = {found.run.run_id for found in chosen.values()}
    if repeats := sorted({found.run.run_id for _, found in tested} - kept):
        log.info("Left out, as repeats of one model on one set: %s.", some(r[:8] for r in repeats))
    sets = {found.digest: found.data for found in reversed(chosen.values())}
    namesakes = Counter(sets.values())
    sets = {
        key: f"{name} [{key[:4]}]" if namesakes[name] > 1 else name for key, name in sets.items()
    }
    return [
        _outside(found, model, names[model], sets[digest])
        for (model, digest), found in chosen.items()
    ]


def _required_tests(run: StoredRun) -> list[Tested]:
    if not (tested := tests_of(run)):
        raise UserError(
            f"Run {run.run_id[:8]} ({run.name}) has no finished result on an outside set. Test a "
            "model with `glaucolab evaluate`, and give the id that it prints."
        )
    return tested


def _outside(found: Evaluation, model: str, name: str, data: str) -> Scored:
    run, trained = found.run, training_run(model)
    rows = from_csv(read_text(run, Artifact.TEST_PREDICTIONS))
    is_demo = trained.is_tagged(Tag.DEMO) if trained else DEMO in set(rows.get("status", []))
    return Scored(
        name,
        data,
        run.run_id,
        trained.run_id if trained else run.params.get(Param.MODEL_RUN),
        is_outside=True,
        metrics={k.removeprefix("test_"): v for k, v in run.metrics.items() if k[:5] == "test_"},
        rows=rows,
        account=json.loads(read_if_stored(run, Artifact.TEST_DATA) or "{}"),
        patients=_table(run, Artifact.TEST_PATIENT_PREDICTIONS),
        subgroups=read_subgroups(run, Artifact.TEST_SUBGROUPS),
        marks=["demo"] * is_demo + [found.mark] * bool(found.mark),
        optimism=found.optimism,
    )


def _table(run: StoredRun, name: str) -> pd.DataFrame | None:
    return from_csv(text) if (text := read_if_stored(run, name)) else None
