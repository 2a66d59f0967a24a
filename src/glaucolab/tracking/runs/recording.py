"""Writing runs. One is FINISHED only if all of it was written."""

import json
import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mlflow.entities import Dataset as StoredDataset
from mlflow.entities import DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.utils.mlflow_tags import MLFLOW_USER
from mlflow.utils.validation import MAX_ENTITY_KEY_LENGTH, MAX_PARAM_VAL_LENGTH

from glaucolab._core.errors import describe_error
from glaucolab.data.dataset import Dataset
from glaucolab.tracking.internals.view import METRICS
from glaucolab.tracking.location import StoreError, is_server, without_passwords
from glaucolab.tracking.runs.owner import is_dead, is_requeued, this_process, this_user
from glaucolab.tracking.runs.stored import FIXED
from glaucolab.tracking.schema import RUN_FORMAT, Kind, Tag
from glaucolab.tracking.store import open_store, retry_on_conflict, store_errors, write_once

_OF_MODEL = {prefix + name for prefix in ("", "test_") for name in METRICS}


@dataclass
class Record:
    """An open run."""

    experiment_id: str
    run_id: str
    failed: bool = False
    model_id: str | None = None  # once its model is logged

    @store_errors()
    def log_params(self, params: Mapping[str, object]) -> None:
        open_store().log_batch(self.run_id, params=_params(params))

    @store_errors()
    def log_datasets(self, **by_context: Dataset | None) -> None:
        """The contexts are `training` and `testing`."""
        uses = [_use(data, context) for context, data in by_context.items() if data is not None]
        write = partial(open_store().log_inputs, self.run_id, uses)
        retry_on_conflict(lambda: write_once(write, lambda: None))  # A repeat does no harm.

    @store_errors()
    def log_files(self, files: Mapping[str, str | bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                path = Path(folder, name)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            open_store().log_artifacts(self.run_id, folder)

    @store_errors()
    def log_metrics(
        self,
        metrics: Mapping[str, float | Sequence[float]],
        tags: Mapping[str, str] = {},
        params: Mapping[str, object] = {},
    ) -> None:
        """A sequence becomes the steps of one metric. The run's model gets the chief ones too.

        Tags and parameters go in the same request.
        """
        now = int(time.time() * 1000)
        points = [
            Metric(name, float(value), now, step, self.model_id if name in _OF_MODEL else None)
            for name, values in metrics.items()
            for step, value in enumerate(values if isinstance(values, Sequence) else [values])
        ]
        open_store().log_batch(
            self.run_id, points, _params(params), [RunTag(*tag) for tag in tags.items()]
        )


@contextmanager
def record_run(
    experiment_id: str,
    name: str,
    kind: str,
    tags: Mapping[str, object],
    params: Mapping[str, object] = {},
) -> Iterator[Record]:
    """Open a run, and close it as FINISHED, FAILED or KILLED. A sweep's parent is reopened."""
    client = open_store()
    tags = {Tag.KIND: kind, Tag.FORMAT: RUN_FORMAT, Tag.OWNER: this_process(), **tags}
    tags = {MLFLOW_USER: this_user(), **tags}
    texts = {key: _short(value) for key, value in tags.items() if value is not None}
    if is_requeued():
        close_abandoned_runs(experiment_id)
    started = int(time.time() * 1000)

    def blanks() -> list[Run]:
        """What requests for this run have made, and nothing has been logged to."""
        runs = _search(experiment_id, f"attributes.start_time = {started}")
        return [r for r in runs if texts.items() <= r.data.tags.items() and not r.data.params]

    with store_errors():
        if kind == Kind.SWEEP and (run_id := find_run(experiment_id, texts[Tag.IDENTITY])):
            client.set_tag(run_id, Tag.OWNER, texts[Tag.OWNER])
            client.update_run(run_id, "RUNNING")
        else:
            create = partial(client.create_run, experiment_id, started, texts, name[:250])
            run_id = write_once(create, lambda: next(iter(blanks()), None)).info.run_id
            copies = {key: texts[tag] for tag, key in FIXED.items() if tag in texts}
            client.log_batch(run_id, params=_params({**params, **copies}))
    record = Record(experiment_id, run_id)
    try:
        yield record
    except (StoreError, SystemExit):  # A job exits when the store fails it, or to be requeued.
        raise  # Asking again would only double the wait. The next attempt closes this run.
    except BaseException as error:
        with suppress(StoreError), store_errors():
            client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            client.set_tag(run_id, "error", without_passwords(_short(describe_error(error))))
        raise
    with store_errors():
        for twin in blanks() if is_server() else []:  # A slow request, served after its repeat.
            client.delete_run(twin.info.run_id)
        client.set_terminated(run_id, "FAILED" if record.failed else "FINISHED")


@store_errors()
def find_run(experiment_id: str, identity: str, status: str | None = None) -> str | None:
    """The id of the latest run with this identity, if there is one."""
    condition = f"params.`{FIXED[Tag.IDENTITY]}` = '{identity}'"
    runs = _search(experiment_id, condition + f" AND attributes.status = '{status}'" * bool(status))
    return runs[0].info.run_id if runs else None


@store_errors()
def close_abandoned_runs(experiment_id: str) -> None:
    """Mark as KILLED the runs whose process is known to be gone."""
    for run in _search(experiment_id, "attributes.status = 'RUNNING'"):
        if Tag.OWNER in run.data.tags and is_dead(run.data.tags[Tag.OWNER]):
            # It may have finished and exited since the search.
            client, run_id = open_store(), run.info.run_id
            if client.get_run(run_id).info.status == "RUNNING":
                client.set_terminated(run_id, "KILLED")


@store_errors()
def mark_failed(run_id: str, reason: str) -> None:
    """For a run that is no longer whole. It keeps its files, but is not ranked."""
    open_store().set_terminated(run_id, "FAILED", open_store().get_run(run_id).info.end_time)
    open_store().set_tag(run_id, "error", reason)


def _search(experiment_id: str, condition: str) -> list[Run]:
    return list(open_store().search_runs([experiment_id], condition))


def _use(dataset: Dataset, context: str) -> DatasetInput:
    stored = StoredDataset(
        name=dataset.name[:MAX_ENTITY_KEY_LENGTH],
        digest=dataset.digest,
        source_type="local",
        source=json.dumps({"uri": dataset.name}),
        profile=json.dumps({"num_rows": len(dataset), "glaucoma": int(dataset.labels.sum())}),
    )
    return DatasetInput(stored, [InputTag("mlflow.data.context", context)])


def _params(params: Mapping[str, object]) -> list[Param]:
    """Keys and values are cut to what MLflow takes; the config artifact holds them whole."""
    legal = {_legal_key(key): _short(value) for key, value in params.items()}
    return [Param(*item) for item in legal.items()]


def _legal_key(key: str) -> str:
    return re.sub(r"[^\w.\- ]|^\.", "_", key)[:MAX_ENTITY_KEY_LENGTH]


def _short(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text[:MAX_PARAM_VAL_LENGTH]
