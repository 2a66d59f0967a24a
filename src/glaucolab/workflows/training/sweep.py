"""Many runs under one parent. What has already finished is not run again."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import optuna

from glaucolab._core.cache import cache_cap, digest, trim_cache
from glaucolab._core.errors import UserError, describe_error
from glaucolab.tracking.location import StoreError, embedded_database
from glaucolab.tracking.models import find_model_of
from glaucolab.tracking.runs.recording import (
    Record,
    close_abandoned_runs,
    find_run,
    mark_failed,
    record_run,
)
from glaucolab.tracking.schema import Kind, Tag
from glaucolab.tracking.store import open_experiment, require_writable, save_view
from glaucolab.workflows.training import recording
from glaucolab.workflows.training.backlog import Backlog, recording_behind
from glaucolab.workflows.training.planning import PlannedRun
from glaucolab.workflows.training.plugins import refuse_edited
from glaucolab.workflows.training.settings import Job
from glaucolab.workflows.training.splitting import forget_data
from glaucolab.workflows.training.spreading import Shares, spread_checking, spread_describing

log = logging.getLogger(__name__)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    """Trials are rows of an artifact instead."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


@dataclass(frozen=True)
class Outcome:
    name: str
    run_id: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Batch:
    """What a launcher's jobs know of their sweep."""

    size: int = 1
    experiment_id: str | None = None  # None under another sweeper
    parent_id: str | None = None
    backlog: Backlog | None = None  # if the jobs run in the sweep's own process
    started: float = field(default_factory=time.time)

    @_quiet_optuna()
    def run(self, job: Job, number: int) -> Outcome:
        """A job's failure is an outcome, so that the others go on; the store's is not."""
        if self.backlog:
            self.backlog.make_room()
        name, started = job.command, time.perf_counter()
        try:
            experiment_id = self.experiment_id or open_experiment(job.settings.tracking.experiment)
            planned = PlannedRun.of(job)
            name = planned.name
            run_id, auc = recording.run(planned, experiment_id, self.parent_id, self.backlog)
        except StoreError:
            raise
        except Exception as error:
            log.info("[%d/%d] %s: failed", number + 1, self.size, name)
            return Outcome(name, error=describe_error(error))
        seconds = time.perf_counter() - started
        took = f"{seconds:.1f} s{self._time_left(number + 1)}"
        log.info("[%d/%d] %s: AUC %.3f (%s)", number + 1, self.size, name, auc, took)
        return Outcome(name, run_id)

    def _time_left(self, done: int) -> str:
        """Only runs that take turns tell how long the rest will take."""
        minutes = (time.time() - self.started) / 60 / done * (self.size - done)
        return f"; about {minutes:,.0f} minutes left" if self.backlog and minutes >= 2 else ""


# Runs the jobs at these positions, anywhere, each through the `run` of what it is given.
Launch = Callable[[Sequence[int], Batch | Shares], Sequence[Outcome]]


@_quiet_optuna()
def sweep(jobs: Sequence[Job], launch: Launch, preset: str | None, command: str) -> list[Outcome]:
    """Every job is checked before any is run, and jobs that would give one result run once."""
    cache_cap()
    require_writable()
    if len(names := {job.settings.tracking.experiment for job in jobs}) > 1:
        raise UserError("A sweep belongs to one experiment. Give tracking.experiment one value.")
    # A store that exists may refuse the experiment. One that does not is not made for a typo.
    name, database = names.pop(), embedded_database()
    opened = None if database and not database.exists() else open_experiment(name)
    forget_data()
    if is_spread := jobs[0].choices["hydra/launcher"] != "basic":
        spread_checking(jobs, launch)
    runs = PlannedRun.all_of(jobs)
    refuse_edited({plugin for planned in runs for plugin in planned.code.plugins})
    experiment_id = opened or open_experiment(name)
    close_abandoned_runs(experiment_id)

    positions = {e.identity: position for position, e in reversed(list(enumerate(runs)))}
    outcomes, waiting = [], []
    for position in sorted(positions.values()):
        if run_id := _finished_before(experiment_id, runs[position]):
            Record(experiment_id, run_id).log_metrics({}, recording.asked_now())
            outcomes.append(Outcome(runs[position].name, run_id))
        else:
            waiting.append(position)
    if outcomes:
        log.info(
            "Skipping %d of %d runs: they have finished before.", len(outcomes), len(positions)
        )

    if is_spread:
        spread_describing([runs[position] for position in waiting], launch)

    identity = digest(sorted(positions))
    if len(positions) == 1:
        outcomes += launch(waiting, Batch(1, experiment_id)) if waiting else []
    elif waiting or find_run(experiment_id, identity):
        tags = {Tag.IDENTITY: identity, Tag.COMMAND: command}
        title = f"{preset or 'sweep'}: {len(positions)} runs on {runs[0].data.dataset.name}"
        with record_run(experiment_id, title, Kind.SWEEP, tags) as parent:
            batch = Batch(len(waiting), experiment_id, parent.run_id)
            start = launch if is_spread else partial(_launch_here, launch)
            outcomes += start(waiting, batch) if waiting else []
            parent.failed = any(outcome.error for outcome in outcomes)
    if waiting:
        trim_cache()
    if finished_runs(outcomes):
        shown = [planned for planned in runs if not planned.data.known] or runs
        save_view(experiment_id, shown[-1].data.comparable)
    return outcomes


def _launch_here(launch: Launch, positions: Sequence[int], batch: Batch) -> list[Outcome]:
    """Jobs that take turns in this process are recorded while the next ones compute."""
    with recording_behind() as backlog:
        outcomes = launch(positions, replace(batch, backlog=backlog))
    errors = backlog.errors
    return [Outcome(o.name, error=errors[o.run_id]) if o.run_id in errors else o for o in outcomes]


def finished_runs(outcomes: Sequence[Outcome]) -> list[str]:
    """The ids of the runs that have a result."""
    return [outcome.run_id for outcome in outcomes if outcome.run_id]


def require_success(outcomes: Sequence[Outcome]) -> None:
    """Raises `UserError` with each failure."""
    if failures := [f"{outcome.name}: {outcome.error}" for outcome in outcomes if outcome.error]:
        count = [f"{len(failures)} of {len(outcomes)} runs failed."] if len(outcomes) > 1 else []
        raise UserError("\n  ".join([*count, *failures]))


def _finished_before(experiment_id: str, planned: PlannedRun) -> str | None:
    """The id of a whole run with the same result. One that has lost its model makes way."""
    while run_id := find_run(experiment_id, planned.identity, "FINISHED"):
        if find_model_of(run_id):
            return run_id
        log.info("%s is run again: the model of run %s was deleted.", planned.name, run_id[:8])
        mark_failed(run_id, "Its model was deleted, so it was run again.")
    return None
