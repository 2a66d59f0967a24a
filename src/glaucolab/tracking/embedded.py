"""The SQLite store: created in one step, and at home wherever its folder is moved."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from mlflow.entities import ExperimentTag
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from glaucolab.tracking.location import artifact_root, sqlite_uri

# Kept as a tag of the default experiment: where the artifacts were when the store was last open.
ROOT_TAG = "glaucolab.artifact_root"

# MLflow keeps absolute locations in these columns.
LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def create(database: Path) -> None:
    """Build the store under another name first: one killed half-built is unusable for good."""
    root = artifact_root(database)
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_suffix(".lock")):
        if database.exists():
            return
        draft = database.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        store = SqlAlchemyStore(sqlite_uri(draft), root.as_uri())
        store.set_experiment_tag("0", ExperimentTag(ROOT_TAG, root.as_uri()))
        store.engine.dispose()
        draft.replace(database)


def follow_move(database: Path) -> None:
    """Point a moved or copied store at its own artifacts."""
    root = artifact_root(database)
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        query = "SELECT value FROM experiment_tags WHERE key = ?"
        (old,) = connection.execute(query, [ROOT_TAG]).fetchone() or [root.as_uri()]
        if old != root.as_uri() and root.is_dir():
            for table, column in LOCATIONS:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": f"{old}/", "new": f"{root.as_uri()}/"},
                )
            query = "UPDATE experiment_tags SET value = ? WHERE key = ?"
            connection.execute(query, [root.as_uri(), ROOT_TAG])
