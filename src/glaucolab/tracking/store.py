"""Opening the store, and saying plainly when it fails."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.db.db_types import DATABASE_ENGINES
from mlflow.utils.uri import get_uri_scheme
from sqlalchemy import NullPool, create_engine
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
from glaucolab.tracking.view import EXPERIMENT_TAGS


@contextmanager
def store_errors() -> Iterator[None]:
    """Turn a dead server, a full disk and the like into a `StoreError`. Also a decorator."""
    try:
        yield
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        text = getattr(cause, "strerror", None) or str(cause)
        reason = text.partition("\n")[0].rstrip(".")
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


def again_if_overtaken(write: Callable[[], object]) -> None:
    """For a row that processes share. MLflow looks for it and then inserts it, which the database
    refuses if another process did so in between. A second look then finds the row.
    """
    try:
        write()
        return
    except MlflowException as error:
        if error.error_code != "BAD_REQUEST":  # A broken constraint's code, through a server too.
            raise
    write()


def like(text: str) -> str:
    """A pattern for LIKE that matches the text. MLflow's filters have no way to escape a quote, so
    odd characters become wildcards: check what is found."""
    return re.sub(r"""[^\w ."-]""", "_", text)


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
    elif get_uri_scheme(uri) in DATABASE_ENGINES:
        # MLflow would knock for 100 s at a database that is down.
        create_engine(uri, poolclass=NullPool).connect().close()
    return MlflowClient(uri, uri)


@store_errors()
def require_reachable() -> None:
    """Fail now, not after the data has been read, if the store is a server that does not answer."""
    if not embedded_database():
        open_store().search_experiments(max_results=1)


@store_errors()
def open_experiment(name: str) -> str:
    """The experiment's id. It is created if need be, and so is the store."""
    client = open_store(create=True)
    if not client.get_experiment_by_name(name):
        database = embedded_database()
        location = (artifact_root(database) / digest(name)[:8]).as_uri() if database else None
        with suppress(MlflowException):  # Another process was first.
            client.create_experiment(name, location, EXPERIMENT_TAGS)
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        raise UserError(f'The store refused an experiment named "{name[:80]}". Pick another name.')
    if experiment.lifecycle_stage == "deleted":
        raise UserError(
            f'The experiment "{name}" was deleted. Restore it with `mlflow experiments restore '
            f"--experiment-id {experiment.experiment_id}` (with MLFLOW_TRACKING_URI set to "
            f"{without_passwords(store_uri())}), or pick another with tracking.experiment=NAME."
        )
    return str(experiment.experiment_id)
