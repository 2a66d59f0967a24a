"""Opening the store, and saying plainly when it fails."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from glaucolab.cache import digest
from glaucolab.errors import UserError
from glaucolab.tracking import embedded
from glaucolab.tracking.location import (
    StoreError,
    artifact_root,
    embedded_database,
    store_uri,
    without_passwords,
)


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn a dead server, a full disk and the like into a `StoreError`. Also a decorator."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        reason = str(cause).partition("\n")[0].rstrip(".")
        message = (
            f"The store at {store_uri()} failed: {reason}. Mend that and run the command again."
        )
        raise StoreError(without_passwords(message)) from error


@contextmanager
def unless_missing() -> Iterator[None]:
    """Go on after the block if the store says that what it asked for does not exist."""
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise


@store_errors()
def open_store(create: bool = False) -> MlflowClient:
    """The store's client, made once. Wrap its use in `store_errors`."""
    database = embedded_database()
    if database and not database.exists():
        if not create:
            raise UserError(
                f"There is no store at {database}. Start with `glaucolab run`, go to the folder "
                "that holds mlruns/, or set MLFLOW_TRACKING_URI."
            )
        embedded.create(database)
    return _client(store_uri())


@cache
def _client(uri: str) -> MlflowClient:
    if database := embedded_database():
        embedded.follow_move(database)
    return MlflowClient(uri, uri)


@store_errors()
def open_experiment(name: str) -> str:
    """The experiment's id. It is created if need be, and so is the store."""
    client = open_store(create=True)
    if not client.get_experiment_by_name(name):
        database = embedded_database()
        location = (artifact_root(database) / digest(name)[:8]).as_uri() if database else None
        # Without this tag, MLflow's UI opens on traces instead of runs.
        tags = {"mlflow.experimentKind": "custom_model_development"}
        with suppress(MlflowException):  # Another process was first.
            client.create_experiment(name, location, tags)
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        raise UserError(f'The store refused an experiment named "{name[:80]}". Pick another name.')
    if experiment.lifecycle_stage == "deleted":
        raise UserError(
            f'The experiment "{name}" was deleted. Restore it with `mlflow experiments restore '
            f"--experiment-id {experiment.experiment_id}` (with MLFLOW_TRACKING_URI set to "
            f"{without_passwords(store_uri())}), or pick another name with tracking.experiment=NAME."
        )
    return str(experiment.experiment_id)
