"""Registered versions, their aliases, and the history through which an alias can walk back."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from glaucolab.errors import UserError
from glaucolab.tracking.models import model_id_of
from glaucolab.tracking.queries import StoredRun
from glaucolab.tracking.store import again_if_overtaken, open_store, store_errors, unless_missing

LONGEST_HISTORY = 500  # as many as fit in a tag


@dataclass(frozen=True)
class Alias:
    model: str
    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,199}", self.model):
            raise UserError(f'"{self.model}" cannot name a model. Use letters, digits, ., _ and -.')
        if not re.fullmatch(r"(?!(latest|v\d+)$)[\w-]{1,199}", self.name, re.IGNORECASE):
            raise UserError(
                f'"{self.name}" cannot be an alias. Use letters, digits, _ and -, and neither '
                '"latest" nor a version such as "v1".'
            )

    def __str__(self) -> str:
        return f"models:/{self.model}@{self.name}"

    @store_errors()
    def holder(self) -> ModelVersion | None:
        registered = self._registered()
        number = registered.aliases.get(self.name) if registered else None
        return find_version(self.model, str(number)) if number else None

    @store_errors()
    def promote(self, run_id: str, card: str, tags: Mapping[str, str]) -> ModelVersion:
        """Register the run's model as a new version, and move the alias to it."""
        client, model_id = open_store(), model_id_of(run_id)
        if not self._registered():
            with suppress(MlflowException):  # Another process was first.
                client.create_registered_model(self.model)
        version = client.create_model_version(
            self.model,
            f"models:/{model_id}",
            run_id,
            dict(tags),
            description=card,
            model_id=model_id,
        )
        again_if_overtaken(lambda: self._move_to(version))
        return version

    @store_errors()
    def roll_back(self) -> ModelVersion:
        """Move the alias to its last holder that still exists."""
        holder, history = self.holder(), self._history()
        if holder is None:
            raise UserError(f"Nothing holds {self}, so there is nothing to roll back.")
        while history:
            number = history.pop()
            if number != str(holder.version) and (earlier := find_version(self.model, number)):
                open_store().set_registered_model_alias(self.model, self.name, number)
                self._keep_history(history)
                return earlier
        raise UserError(
            f"Version {holder.version} is the earliest to have held {self}, so it stays. "
            "Promote another run to replace it."
        )

    def _move_to(self, version: ModelVersion) -> None:
        # The history first: if the alias then fails to move, rollback skips its own holder.
        if holder := self.holder():
            self._keep_history([*self._history(), str(holder.version)])
        open_store().set_registered_model_alias(self.model, self.name, version.version)

    def _registered(self) -> RegisteredModel | None:
        with unless_missing():
            return open_store().get_registered_model(self.model)
        return None

    def _history(self) -> list[str]:
        """The earlier holders, oldest first."""
        registered = self._registered()
        return list(json.loads(registered.tags.get(self._history_tag, "[]"))) if registered else []

    def _keep_history(self, history: list[str]) -> None:
        text = json.dumps(history[-LONGEST_HISTORY:])
        open_store().set_registered_model_tag(self.model, self._history_tag, text)

    @property
    def _history_tag(self) -> str:
        return f"glaucolab.history.{self.name}"


@store_errors()
def find_version(model: str, number: str) -> ModelVersion | None:
    with unless_missing():
        return open_store().get_model_version(model, number)
    return None


def uri_of(version: ModelVersion) -> str:
    return f"models:/{version.name}/{version.version}"


@store_errors()
def run_of(version: ModelVersion) -> StoredRun | None:
    """Even if it was deleted in the UI. None once it has been purged, which a version outlives."""
    if version.run_id:
        with unless_missing():
            return StoredRun.of(open_store().get_run(version.run_id))
    return None
