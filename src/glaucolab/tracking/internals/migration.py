"""The layout of a database, which each MLflow changes. On opening an old one, MLflow migrates it
without asking, and older MLflows then refuse it. It has no public way to look first."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from mlflow.store.db.db_types import DATABASE_ENGINES
from mlflow.store.db.utils import _get_alembic_config, _initialize_tables, _upgrade_db
from mlflow.utils.uri import get_uri_scheme
from sqlalchemy import NullPool, StaticPool, create_engine

from glaucolab._core.errors import UserError
from glaucolab.tracking.location import without_passwords


def is_database(uri: str) -> bool:
    """Whether MLflow opens this store itself, and not through a server."""
    return get_uri_scheme(uri) in DATABASE_ENGINES


def is_outdated(uri: str) -> bool:
    """Whether an older MLflow made this database. An empty one is not; a newer one is refused."""
    with create_engine(uri, poolclass=NullPool).connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in _revisions():
        raise UserError(
            f"The database at {without_passwords(uri)} was made by a newer MLflow than this one. "
            "Upgrade glaucolab, and MLflow with it, or choose another store."
        )
    return revision not in (None, _revisions()[0])


def require_current(uri: str) -> None:
    """For a database that glaucolab may not change."""
    if is_outdated(uri):
        shown = without_passwords(uri)
        raise UserError(
            f"The database at {shown} was made by an older MLflow, which could no longer open it "
            f"after an upgrade. If all who use it agree, back it up and run `mlflow db upgrade "
            f"{shown}`. Or choose another store with MLFLOW_TRACKING_URI."
        )


def lay_out(draft: Path) -> None:
    """Give an empty file MLflow's tables. Nothing is lost with a draft, so none of the hundreds of
    steps waits for the disk. The next ordinary commit flushes the whole file."""
    with closing(sqlite3.connect(draft)) as connection:
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        _initialize_tables(
            create_engine("sqlite://", creator=lambda: connection, poolclass=StaticPool)
        )


def migrate(uri: str) -> None:
    _upgrade_db(create_engine(uri, poolclass=NullPool))


@cache
def _revisions() -> list[str]:
    """Newest first."""
    scripts = ScriptDirectory.from_config(_get_alembic_config(""))
    return [script.revision for script in scripts.walk_revisions()]
