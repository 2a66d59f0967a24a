"""From what the user names, a run or a folder, to what there is to review."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml

from glaucolab._core.errors import UserError
from glaucolab.data.labels.clinical import read_covariates
from glaucolab.data.source import DataSource
from glaucolab.evaluation.metrics import held_out_risks
from glaucolab.evaluation.protocol import ValidationProtocol
from glaucolab.report.csv_text import from_csv
from glaucolab.tracking.schema import AXES, Artifact, Param, Tag, is_configuration
from glaucolab.workflows.models.defaults import CHAMPION
from glaucolab.workflows.models.finding import FoundModel, covariates_of, find_model
from glaucolab.workflows.review.answerers import HeldOutAnswers, ModelAnswers
from glaucolab.workflows.review.roster import Eye, Roster
from glaucolab.workflows.review.session import Material
from glaucolab.workflows.training.overrides import data_source
from glaucolab.workflows.training.settings import Component, Job, Optimizer, Settings, Tracking

if TYPE_CHECKING:
    from glaucolab.evaluation.nested import Validation
    from glaucolab.tracking.runs.queries import StoredRun

DEMO = "The model is a demo, trained on generated images. It knows nothing of real eyes."
OPTIMISTIC = "The run is optimistic, so these answers are better than those for new patients."
MOVED = "If the images have moved, add data.path=FOLDER; if their sheet has, add --labels FILE."
ADAPTED = "An adapted run keeps no folds' models."


def material_for(
    target: str | None,
    model_uri: str | None = None,
    labels: str | None = None,
    keys: Sequence[str] = (),
    sheet: Path | None = None,
) -> Material:
    """A folder with a model's answers, or a run's held-out answers: by default, the best run's.

    For a run, `labels` and `keys` replace its own, as when the data has moved.
    """
    if target and target.startswith("data."):  # A key, with no run before it.
        return material_for(None, model_uri, labels, [target, *keys], sheet)
    if target and Path(target).expanduser().exists():
        found = find_model(model_uri or CHAMPION)
        return _of_folder(data_source(target, labels, keys), found, sheet)
    if target and not re.fullmatch("[0-9a-f]+", target):
        raise UserError(f"{target} does not exist. Give a folder of images, or a run's id.")
    if model_uri:
        raise UserError(
            "A run is reviewed with its own held-out answers. Leave out --model, or give a folder "
            "for that model to score."
        )
    from glaucolab.tracking.runs.queries import resolve_run
    from glaucolab.workflows.compare import best_run

    run = resolve_run(target) if target else best_run()
    if not (is_configuration(run.params) and run.is_finished):
        raise UserError(
            f"Run {run.run_id[:8]} ({run.name}) has no held-out answers. Give a run that "
            "`glaucolab compare` lists. To review an outside set, give its folder and --model."
        )
    return _of_run(run, data_source("", labels, keys), sheet)


def _of_folder(source: DataSource, found: FoundModel, sheet: Path | None) -> Material:
    roster = Roster(source)
    answers = _answers_of(found, roster, sheet)
    origin = f"Answers of {found.name}"
    return Material(roster.name, origin, roster.eyes, answers, roster, [DEMO] * answers.is_demo)


def _answers_of(found: FoundModel, roster: Roster | str, sheet: Path | None) -> ModelAnswers:
    model = found.load()
    if not (needed := covariates_of(model.manifest)) or isinstance(roster, str):
        return ModelAnswers(model, {})
    if not sheet:
        return ModelAnswers(model, roster.covariates(needed))
    files = [eye.path for eye in roster.eyes]
    rows = zip(files, read_covariates(sheet, files, needed), strict=True)
    return ModelAnswers(model, {file: row for file, row in rows if row is not None})


def _of_run(run: "StoredRun", given: DataSource, sheet: Path | None) -> Material:
    from glaucolab.tracking.runs.artifacts import read_if_stored, read_text

    data = json.loads(read_text(run, Artifact.DATA))
    config = yaml.safe_load(read_text(run, Artifact.CONFIG))
    defaults = asdict(DataSource())
    changed = {key: value for key, value in asdict(given).items() if value != defaults[key]}
    source = DataSource(**config["data"] | changed)
    cautions = [DEMO] * run.is_tagged(Tag.DEMO) + [OPTIMISTIC] * run.is_tagged(Tag.OPTIMISTIC)
    roster: Roster | str
    try:
        roster = Roster(replace(source, path=source.path or list(data["folders"].values())))
    except UserError as error:
        roster = f"The run's data cannot be read as it was then: {error}"
        cautions.append(f"{roster} {MOVED}")

    rows = held_out_risks(from_csv(read_text(run, Artifact.PREDICTIONS)))
    listed = {} if isinstance(roster, str) else {eye.name: eye for eye in roster.eyes}
    eyes = [
        replace(listed.get(name) or _where_it_was(name, data["folders"]), label=label)
        for name, label in zip(rows["image"], rows["label"], strict=True)
    ]
    hashes = from_csv(read_text(run, Artifact.IMAGES), ("image", "digest"))["digest"]
    folds = read_if_stored(run, Artifact.FOLDS)  # An adapted run has none.
    thresholds = from_csv(folds)["threshold"].to_numpy()[rows["fold"]] if folds else np.nan
    held_out = rows[["probability", "prediction"]].assign(threshold=thresholds)
    if rows["group"].duplicated().any():  # A group also joins one eye's images.
        held_out["patient"] = rows["group"]
    answerer = HeldOutAnswers(
        rows.set_index("image"),
        partial(_validation, run, config | {"data": source}),
        lambda: _answers_of(find_model(f"runs:/{run.run_id}/model"), roster, sheet),
    )
    origin = f"Held-out answers of run {run.run_id[:8]} ({run.name})"
    digests = {eye.path: digest for eye, digest in zip(eyes, hashes, strict=True)}
    return Material(data["name"], origin, eyes, answerer, roster, cautions, digests, held_out)


def _where_it_was(name: str, folders: dict[str, str]) -> Eye:
    prefix = max((p for p in folders if not p or name.startswith(f"{p}/")), key=len)
    folder = Path(folders[prefix])
    return Eye(name, folder / Path(name).relative_to(prefix), folder, None)


def _validation(run: "StoredRun", config: dict[str, Any]) -> "Validation":
    """The run as it was set up. Its features and searches come from the cache, if still there."""
    from glaucolab.workflows.training.planning import PlannedRun
    from glaucolab.workflows.training.splitting import forget_data

    if Param.PARENT in run.params:
        raise UserError(ADAPTED)
    # A user's own modules lie in the working directory or beside their config files.
    words = pairwise(shlex.split(run.tags[Tag.COMMAND]))
    folders = [str(Path.cwd()), *(folder for flag, folder in words if flag == "--config-dir")]
    sys.path += [folder for folder in folders if folder not in sys.path]
    kinds = {"optimizer": Optimizer, "validation": ValidationProtocol, "tracking": Tracking}
    kinds |= {"descriptor": Component, "classifier": Component}
    settings = Settings(**config | {key: kind(**config[key]) for key, kind in kinds.items()})
    forget_data()
    return PlannedRun.of(Job(settings, {axis: run.params[axis] for axis in AXES})).validation()
