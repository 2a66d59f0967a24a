"""A run as it was recorded, whatever has been done to its tags since.

MLflow's UI can edit or delete any tag, and never a parameter or an input. So the tags of a
`StoredRun` are worked out again from those, here and nowhere else.
"""

import math
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd
from mlflow.entities import Run
from mlflow.utils.mlflow_tags import MLFLOW_USER

from glaucolab._core.cache import digest
from glaucolab._core.errors import UserError
from glaucolab.tracking.runs.owner import this_user, user_of
from glaucolab.tracking.schema import (
    AXES,
    RUN_FORMAT,
    Artifact,
    Kind,
    Tag,
    has_known_images,
    is_demo,
    protocol_of,
    validation_tags,
)
from glaucolab.tracking.store import open_store, relocated, store_errors

# The tags that nothing else in a run implies, and the parameters that keep a copy of them.
FIXED = {
    tag: f"glaucolab.{tag.removeprefix('glaucolab.')}"
    for tag in (
        Tag.FORMAT,
        Tag.KIND,
        Tag.IDENTITY,
        Tag.COMPARABLE,
        Tag.DATA,
        Tag.COMMAND,
        Tag.VERSION,
    )
}
_UNKNOWN = {
    Tag.DATA: "unknown data",
    Tag.PROTOCOL: "unknown",
    Tag.COMPARABLE: "unknown",
    Tag.VERSION: "unknown",
    Tag.COMMAND: f"# The command was deleted. The run's {Artifact.CONFIG} holds every setting.",
}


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
    trained_on: str | None  # the digest of its training set

    @classmethod
    def of(cls, run: Run) -> "StoredRun":
        """From what MLflow's client gives."""
        info, data = run.info, run.data
        uses = run.inputs.dataset_inputs if run.inputs else []
        training = [use.dataset for use in uses if any(t.value == "training" for t in use.tags)]
        return cls.restored(
            (info.run_id, info.experiment_id, info.run_name, info.status, info.artifact_uri),
            info.start_time,
            data.params,
            {name: value for name, value in data.metrics.items() if not math.isnan(value)},
            data.tags,
            (training[0].name, training[0].digest) if training else None,
        )

    @classmethod
    def restored(
        cls,
        info: tuple[str, str, str, str, str],
        started: int,
        params: Mapping[str, str],
        metrics: Mapping[str, float],
        tags: Mapping[str, str],
        training: tuple[str, str] | None,
    ) -> "StoredRun":
        """`info` holds the first five fields, `started` is in milliseconds, and `training` is the
        name and the digest of the data set."""
        run_id, experiment_id, name, status, location = info
        fixed = {tag: params[key] for tag, key in FIXED.items() if key in params}
        params = {key: value for key, value in params.items() if key not in FIXED.values()}
        if _is_newer({**tags, **fixed}):  # Its parameters may mean something else.
            tags = {**tags, Tag.KIND: _kind(params, tags), **fixed}
            return cls(*info, params, metrics, tags, None)
        tags = {**tags, **_implied(params, tags, started, training), **fixed}
        if tags[Tag.KIND] == Kind.CONFIGURATION:
            is_intact = Tag.COMPARABLE in fixed or _is_hash(tags.get(Tag.COMPARABLE, ""))
            if not is_intact and training and status == "FINISHED":
                tags[Tag.COMPARABLE] = digest(training[1], _groups(run_id), tags[Tag.PROTOCOL])
            tags = _UNKNOWN | tags
        info = run_id, experiment_id, name, status, relocated(location)
        return cls(*info, params, metrics, tags, training[1] if training else None)

    @property
    def is_newer(self) -> bool:
        """Whether it is stored in a format that this release cannot read."""
        return _is_newer(self.tags)

    def readable(self) -> "StoredRun":
        """The run itself, for a command that cannot do without it."""
        if self.is_newer:
            raise UserError(
                f"Run {self.run_id} is stored in format {self.tags[Tag.FORMAT]}, and this "
                f"glaucolab reads formats up to {RUN_FORMAT}. Upgrade glaucolab."
            )
        return self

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


def _implied(
    params: Mapping[str, str],
    tags: Mapping[str, str],
    started: int,
    training: tuple[str, str] | None,
) -> dict[str, str]:
    """What follows from the rest of the run. The first release's runs have no `FIXED` copies."""
    implied = {Tag.KIND: _kind(params, tags)}
    if not re.match(r"2\d{3}-\d\d-\d\dT", tags.get(Tag.ASKED, "")):
        implied[Tag.ASKED] = datetime.fromtimestamp((started or 0) / 1000, UTC).isoformat()
    if implied[Tag.KIND] == Kind.EVALUATION and "model" in params:
        implied[Tag.MODEL] = params["model"]
        implied[Tag.OPTIMISTIC] = str(has_known_images(params)).lower()
    if training:
        implied[Tag.DATA] = training[0]
    if "validation.nested" in params:
        implied |= validation_tags(protocol_of(params), has_known_images(params))
        implied[Tag.DEMO] = str(is_demo(params)).lower()
    return implied


def _kind(params: Mapping[str, str], tags: Mapping[str, str]) -> str:
    """Empty for a run that another program made."""
    if all(axis in params for axis in AXES):
        return Kind.CONFIGURATION
    if not any(tag.startswith("glaucolab.") for tag in tags):
        return ""
    return Kind.EVALUATION if "model" in params else tags.get(Tag.KIND, Kind.SWEEP)


def _is_newer(tags: Mapping[str, str]) -> bool:
    stored_as = tags.get(Tag.FORMAT, "")
    return stored_as.isdecimal() and int(stored_as) > RUN_FORMAT


def _is_hash(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{32}", text))


@store_errors()
def _groups(run_id: str) -> list[int]:
    """With the data and the protocol, what the first release made `Tag.COMPARABLE` of."""
    with tempfile.TemporaryDirectory() as folder:
        path = open_store().download_artifacts(run_id, Artifact.PREDICTIONS, folder)
        return list(pd.read_csv(path)["group"].tolist())
