"""Finding stored runs. Deleted runs and experiments are never found."""

import json
import logging
import math
import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from mlflow.entities import Experiment, Run
from mlflow.store.tracking import SEARCH_MAX_RESULTS_THRESHOLD
from mlflow.utils.mlflow_tags import MLFLOW_USER

from glaucolab.errors import UserError
from glaucolab.tracking.location import embedded_database
from glaucolab.tracking.owner import this_user, user_of
from glaucolab.tracking.schema import Kind, Tag, check_format
from glaucolab.tracking.store import like, open_store, store_errors

_IS_CONFIGURATION = f"tags.`{Tag.KIND}` = '{Kind.CONFIGURATION}'"
_IS_FINISHED = "attributes.status = 'FINISHED'"
_ID_LENGTH = 32
_PAGE = 200  # runs that a server can send well within the time-out

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    experiment_id: str
    name: str
    status: str
    artifact_uri: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tags: Mapping[str, str]

    def __post_init__(self) -> None:
        check_format(self.run_id, self.tags)

    @classmethod
    def of(cls, run: Run) -> "StoredRun":
        info, data = run.info, run.data
        facts = info.run_id, info.experiment_id, info.run_name, info.status, info.artifact_uri
        metrics = {name: value for name, value in data.metrics.items() if not math.isnan(value)}
        return cls(*facts, data.params, metrics, data.tags)

    @property
    def is_finished(self) -> bool:
        return self.status == "FINISHED"

    @property
    def user(self) -> str:
        """The login name of whoever ran it."""
        return self.tags.get(MLFLOW_USER) or user_of(self.tags.get(Tag.OWNER, ""))

    @property
    def is_own(self) -> bool:
        return self.user == this_user()

    def is_tagged(self, tag: str) -> bool:
        return self.tags.get(tag) == "true"


@store_errors()
def resolve_run(prefix: str) -> StoredRun:
    """The one run, of any kind and status, whose id starts like this."""
    matches = []
    if re.fullmatch("[0-9a-f]+", prefix):
        matches = _search(_everywhere(), f"attributes.run_id LIKE '{prefix}%'", limit=2)
    if not matches:
        raise UserError(
            f'No run has an id that starts with "{prefix}", or it was deleted. '
            "`glaucolab compare` lists the ids."
        )
    if len(matches) > 1:
        raise UserError(f'Several runs have an id that starts with "{prefix}". Give more of it.')
    return matches[0]


@store_errors()
def resolve_runs(prefixes: Sequence[str]) -> list[StoredRun]:
    """`resolve_run` for many. Whole ids, of which a sweep brings hundreds, share one query."""
    whole = [f"'{text}'" for text in prefixes if re.fullmatch(f"[0-9a-f]{{{_ID_LENGTH}}}", text)]
    found = _search(_everywhere(), f"attributes.run_id IN ({', '.join(whole)})") if whole else []
    by_id = {run.run_id: run for run in found}
    return [by_id.get(prefix) or resolve_run(prefix) for prefix in prefixes]


@store_errors()
def latest_run(experiment: str | None = None, *, or_anyones: bool = False) -> StoredRun:
    """The finished configuration that this user asked for last, in this experiment or in any.

    A user who has none gets a colleague's, and is told so. On a server, where strangers' work lies
    side by side, that takes a named `experiment`, or `or_anyones` from a command that only reads.
    """
    places = _everywhere() if experiment is None else [_experiment_id(experiment)]
    finished = f"{_IS_CONFIGURATION} AND {_IS_FINISHED}"
    own = f"tags.`{Tag.OWNER}` LIKE '%\"user\": {like(json.dumps(this_user()))}%'"
    runs = _search(places, f"{finished} AND {own}", limit=1) or _search(places, finished, limit=1)
    if not runs:
        place = "The store" if experiment is None else f'The experiment "{experiment}"'
        raise UserError(f"{place} has no finished runs. Make some with `glaucolab run`.")
    if not (run := runs[0]).is_own:
        theirs = f'{run.user}\'s, in the experiment "{experiment_name(run.experiment_id)}"'
        if not (experiment or or_anyones or embedded_database()):
            raise UserError(
                f"You ({this_user()}) have no finished run on this server, and the latest is "
                f"{theirs}. Choose with --experiment NAME, or give a run's id."
            )
        log.info("You have no finished run here, so the latest run is %s.", theirs)
    return run


@store_errors()
def experiment_name(experiment_id: str) -> str:
    """What the experiment is called now."""
    return str(open_store().get_experiment(experiment_id).name)


@store_errors()
def configurations(experiment_id: str, tags: Mapping[str, str] = {}) -> list[StoredRun]:
    """An experiment's configurations of any status, latest first. Tags' values must be hashes."""
    tags = {Tag.KIND: Kind.CONFIGURATION, **tags}
    if database := embedded_database():
        return _select(database, experiment_id, tags)
    conditions = (f"tags.`{key}` = '{value}'" for key, value in tags.items())
    return _search([experiment_id], " AND ".join(conditions))


def _experiments() -> list[Experiment]:
    return list(open_store().search_experiments(max_results=SEARCH_MAX_RESULTS_THRESHOLD))


def _everywhere() -> list[str]:
    return [experiment.experiment_id for experiment in _experiments()]


def _experiment_id(name: str) -> str:
    ids = {experiment.name: str(experiment.experiment_id) for experiment in _experiments()}
    if name not in ids:
        raise UserError(
            f'There is no experiment "{name}". The store has: {", ".join(sorted(ids))}.'
        )
    return ids[name]


def _search(places: list[str], condition: str, limit: int | None = None) -> list[StoredRun]:
    """Latest first."""
    runs: list[StoredRun] = []
    size, token = limit or _PAGE, None
    while True:
        page = open_store().search_runs(
            places,
            condition,
            max_results=size,
            order_by=[f"tags.`{Tag.ASKED}` DESC"] if limit else None,
            page_token=token,
        )
        runs += map(StoredRun.of, page)
        if limit or not (token := page.token):
            return runs


def _select(database: Path, experiment_id: str, tags: Mapping[str, str]) -> list[StoredRun]:
    """What `_search` finds, straight from SQLite. MLflow builds several objects for each value of
    each run, which for thousands of runs takes longer than all the rest of a comparison."""
    has_tag = (
        " AND EXISTS (SELECT 1 FROM tags WHERE run_uuid = r.run_uuid AND key = ? AND value = ?)"
    )
    with closing(sqlite3.connect(database, timeout=20)) as connection:

        def pairs(table: str, run_id: str, only: str = "") -> dict[str, Any]:
            query = f"SELECT key, value FROM {table} WHERE run_uuid = ? {only}"
            return dict(connection.execute(query, [run_id]))

        rows = connection.execute(
            "SELECT run_uuid, name, status, artifact_uri FROM runs r "
            f"WHERE experiment_id = ? AND lifecycle_stage = 'active'{has_tag * len(tags)} "
            "ORDER BY start_time DESC, run_uuid",
            [experiment_id, *chain(*tags.items())],
        )
        return [
            StoredRun(
                run_id,
                experiment_id,
                name,
                status,
                artifact_uri,
                params=pairs("params", run_id),
                metrics=pairs("latest_metrics", run_id, "AND NOT is_nan"),
                tags=pairs("tags", run_id),
            )
            for run_id, name, status, artifact_uri in rows.fetchall()
        ]
