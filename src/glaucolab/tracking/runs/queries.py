"""Finding stored runs. Deleted runs and experiments are found only by a whole id."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from mlflow.utils.mlflow_tags import MLFLOW_USER

from glaucolab._core.errors import UserError
from glaucolab._core.parallel import batches
from glaucolab.tracking.internals import embedded
from glaucolab.tracking.location import embedded_database
from glaucolab.tracking.runs.owner import this_user
from glaucolab.tracking.runs.stored import StoredRun
from glaucolab.tracking.schema import AXES, KNOWN_MARK, Kind, Param, Tag, has_known_images
from glaucolab.tracking.store import (
    experiments,
    find_experiment,
    like,
    open_store,
    store_errors,
    unless_missing,
)

# By parameters, since the UI can change tags.
_FINISHED_CONFIGURATION = " AND ".join(
    ["attributes.status = 'FINISHED'", *(f"params.{axis} LIKE '%'" for axis in AXES[-3:])]
)
_ID_LENGTH = 32
_PAGE = 200  # runs that a server can send well within the time-out

log = logging.getLogger(__name__)


@store_errors()
def stored_run(run_id: str | None) -> StoredRun | None:
    """Even if it was deleted in the UI. None once it is purged, which its model may outlive."""
    if run_id:
        with unless_missing():
            return StoredRun.of(open_store().get_run(run_id))
    return None


def lineage_of(run: StoredRun | None) -> list[StoredRun]:
    """The run, the one from which it was adapted, and so on, as far as the store has them."""
    return [run, *lineage_of(stored_run(run.params.get(Param.PARENT)))] if run else []


@store_errors()
def resolve_run(prefix: str) -> StoredRun:
    """The one run, of any kind and status, whose id starts like this."""
    matches = []
    if re.fullmatch("[0-9a-f]+", prefix):
        matches = list(islice(_search(_everywhere(), f"attributes.run_id LIKE '{prefix}%'", 2), 2))
    if not matches:
        raise UserError(
            f'No run has an id that starts with "{prefix}", or it was deleted. '
            "`glaucolab compare` lists the ids."
        )
    if len(matches) > 1:
        raise UserError(f'Several runs have an id that starts with "{prefix}". Give more of it.')
    return matches[0].readable()


@store_errors()
def resolve_runs(prefixes: Sequence[str]) -> list[StoredRun]:
    """`resolve_run` for many. Whole ids, of which a sweep brings thousands, share queries."""
    whole = [f"'{text}'" for text in prefixes if re.fullmatch(f"[0-9a-f]{{{_ID_LENGTH}}}", text)]
    places = _everywhere()
    found: list[StoredRun] = []
    for ids in batches(whole, _PAGE):  # MLflow's parser gives up on a long condition.
        found += _search(places, f"attributes.run_id IN ({', '.join(ids)})")
    by_id = {run.run_id: run.readable() for run in found}
    return [by_id.get(prefix) or resolve_run(prefix) for prefix in prefixes]


@store_errors()
def latest_run(experiment: str | None = None, *, or_anyones: bool = False) -> StoredRun:
    """The finished configuration that this user asked for last, in this experiment or in any.

    A user who has none gets a colleague's, and is told so. On a server, where strangers' work lies
    side by side, that takes a named `experiment`, or `or_anyones` from a command that only reads.
    A run on images that its network knows gives way to the other methods' runs on them.
    """
    places = _everywhere() if experiment is None else [experiment_id_of(experiment)]
    made_by_user = [  # The first release's runs have only the second.
        f"tags.`{MLFLOW_USER}` LIKE '{like(this_user())}'",
        f"tags.`{Tag.OWNER}` LIKE '%\"user\": {like(json.dumps(this_user()))}%'",
    ]
    runs = [run for mark in made_by_user for run in _newest(places, mark) if run.is_own]
    runs = runs or _newest(places)
    if not runs:
        for newer in _search(places, _FINISHED_CONFIGURATION):
            newer.readable()
        place = "The store" if experiment is None else f'The experiment "{experiment}"'
        raise UserError(f"{place} has no finished runs. Make some with `glaucolab run`.")
    if not (run := max(runs, key=lambda run: run.tags[Tag.ASKED])).is_own:
        theirs = f'{run.user}\'s, in the experiment "{experiment_name(run.experiment_id)}"'
        if not (experiment or or_anyones or embedded_database()):
            raise UserError(
                f"You ({this_user()}) have no finished run on this server, and the latest is "
                f"{theirs}. Choose with --experiment NAME, or give a run's id."
            )
        log.info("You have no finished run here, so the latest run is %s.", theirs)
    if has_known_images(run.params) and (others := _without_the_network(run)):
        log.info(
            "The ready model's network knows images of %s, so the runs that do without it come "
            "first.",
            run.tags[Tag.DATA],
        )
        return others[0]
    return run


def _without_the_network(run: StoredRun) -> list[StoredRun]:
    key = run.tags[Tag.COMPARABLE].removesuffix(KNOWN_MARK)
    others = configurations(run.experiment_id, {Tag.COMPARABLE: key})
    return [other for other in others if other.is_finished and not other.is_newer]


@store_errors()
def experiment_name(experiment_id: str) -> str:
    """What the experiment is called now."""
    return str(open_store().get_experiment(experiment_id).name)


@store_errors()
def configurations(experiment_id: str, tags: Mapping[str, str] = {}) -> list[StoredRun]:
    """An experiment's configurations of any status that have these tags, latest first."""
    database, wanted = embedded_database(), {Tag.KIND: Kind.CONFIGURATION, **tags}
    runs = _select(database, experiment_id) if database else _search([experiment_id], "")
    return [run for run in runs if wanted.items() <= run.tags.items()]


def _everywhere() -> list[str]:
    return [experiment.experiment_id for experiment in experiments()]


def experiment_id_of(name: str) -> str:
    """Raises `UserError` if there is no such experiment."""
    experiment = find_experiment(name)
    if experiment is None or experiment.lifecycle_stage == "deleted":
        names = ", ".join(sorted(experiment.name for experiment in experiments()))
        raise UserError(f'There is no experiment "{name}". The store has: {names}.')
    return str(experiment.experiment_id)


def _newest(places: list[str], *conditions: str) -> list[StoredRun]:
    """The finished configuration that was asked for last, and, since that tag may have been
    edited, the one that started last."""
    condition = " AND ".join([_FINISHED_CONFIGURATION, *conditions])
    is_dated = f"tags.`{Tag.ASKED}` LIKE '2___-__-__T%'"
    searches = (
        _search(places, f"{condition} AND {is_dated}", 1, [f"tags.`{Tag.ASKED}` DESC"]),
        _search(places, condition, 1),
    )
    return [run for runs in searches for run in islice((r for r in runs if not r.is_newer), 1)]


def _search(
    places: list[str], condition: str, size: int = _PAGE, order: list[str] | None = None
) -> Iterator[StoredRun]:
    """By default, latest first. They are fetched as they are needed, `size` at a time."""
    token = None
    while True:
        page = open_store().search_runs(
            places, condition, max_results=size, order_by=order, page_token=token
        )
        yield from map(StoredRun.of, page)
        if not (token := page.token):
            return


def _select(database: Path, experiment_id: str) -> list[StoredRun]:
    """What `_search` finds, but quickly."""
    open_store()
    return [StoredRun.restored(*parts) for parts in embedded.read_runs(database, experiment_id)]
