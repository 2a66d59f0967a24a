"""The SQLite store: private, created in one step, and at home wherever its folder is moved."""

import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow.entities import ExperimentTag
from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore as RegistryStore
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.file_utils import local_file_uri_to_path

from glaucolab._core.cache import digest
from glaucolab.tracking.internals import migration
from glaucolab.tracking.location import artifact_root, registry_uri, sqlite_file, sqlite_uri

# Kept as a tag of the default experiment: where the artifacts were when the store was last open.
# A database without it was not made by glaucolab.
ROOT_TAG = "glaucolab.artifact_root"

# MLflow keeps absolute locations in these columns.
LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)

_WITH_ITS_RUN = "Deleted with its run."
_IS_WANTED = """(
    EXISTS (SELECT 1 FROM runs WHERE run_uuid = source_run_id AND lifecycle_stage = 'active')
    OR source_run_id IN (SELECT run_id FROM model_versions WHERE run_id IS NOT NULL))"""

log = logging.getLogger(__name__)


def create(database: Path) -> None:
    """Build the store under another name first: one killed half-built is unusable for good.

    It pairs file names with diagnoses, so only its user may read it.
    """
    root = artifact_root(database)
    for folder in database.parent, root:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with _draft(database) as draft:
        if not database.exists():
            migration.lay_out(draft)
            store = SqlAlchemyStore(sqlite_uri(draft), root.as_uri())
            store.set_experiment_tag("0", ExperimentTag(ROOT_TAG, root.as_uri()))
            store.engine.dispose()
            draft.replace(database)


def prepare(database: Path) -> None:
    """Bring glaucolab's own store up to date. Anyone else's, or a read-only one, stays as it is."""
    if not (is_writable(database) and recorded_root(database)):
        migration.require_current(sqlite_uri(database))
        return
    if migration.is_outdated(sqlite_uri(database)):
        _upgrade(database)
    _follow_move(database)
    follow_deletions(database)


def disconnect(store: str, registry: str) -> None:
    """MLflow keeps its connections for good, and they would go on reading a deleted file.

    Its public way to them is to open the store again, which may create or migrate it.
    """
    for kind, uri in (SqlAlchemyStore, store), (RegistryStore, registry):
        if sqlite_file(uri) and (engine := kind._engine_map.get(uri)):
            engine.dispose()


def is_writable(database: Path) -> bool:
    """SQLite also writes a journal beside the file."""
    return os.access(database, os.W_OK) and os.access(database.parent, os.W_OK)


def experiment_folder(database: Path, name: str) -> Path:
    """For a new experiment's artifacts. It is private if the database is."""
    folder = artifact_root(database) / digest(name)[:8]
    folder.mkdir(0o777 if database.stat().st_mode & 0o077 else 0o700, parents=True, exist_ok=True)
    return folder


def recorded_root(database: Path) -> str | None:
    """The URI under which the database believes its artifacts to be."""
    with connect(database) as connection:
        if not connection.execute("PRAGMA table_info(experiment_tags)").fetchone():
            return None
        query = "SELECT value FROM experiment_tags WHERE key = ?"
        (root,) = connection.execute(query, [ROOT_TAG]).fetchone() or [None]
    return root


def follow_deletions(database: Path) -> None:
    """Delete a model with its run, unless it is registered, and restore it with its run.

    MLflow does neither, so `mlflow gc` would leave the model on disk. It has no call that restores
    a model, so this is done in SQL.
    """
    if sqlite_file(registry_uri()) != database or not recorded_root(database):
        return  # What is registered elsewhere cannot be seen from here.
    changes = [
        ("deleted", _WITH_ITS_RUN, f"lifecycle_stage = 'active' AND NOT {_IS_WANTED}"),
        ("active", None, f"status_message = '{_WITH_ITS_RUN}' AND {_IS_WANTED}"),
    ]
    with connect(database) as connection:
        for stage, message, condition in changes:
            # Looking first spares the usual case a wait for the write lock.
            query = f"SELECT model_id, artifact_location FROM logged_models WHERE {condition}"
            found = connection.execute(query).fetchall()
            for model_id in [model_id for model_id, location in found if _is_ours(location)]:
                connection.execute(
                    "UPDATE logged_models SET lifecycle_stage = ?, status_message = ?, "
                    "last_updated_timestamp_ms = ? WHERE model_id = ?",
                    [stage, message, int(time.time() * 1000), model_id],
                )


def read_runs(database: Path, experiment_id: str) -> list[tuple[Any, ...]]:
    """An experiment's runs, latest first, each as the arguments of `StoredRun.restored`.

    MLflow's client builds several objects for each value of each run, which for thousands of runs
    takes longer than all the rest of a comparison.
    """
    with connect(database) as connection:

        def pairs(table: str, run_id: str, only: str = "") -> dict[str, Any]:
            query = f"SELECT key, value FROM {table} WHERE run_uuid = ? {only}"
            return dict(connection.execute(query, [run_id]))

        uses = connection.execute(
            "SELECT destination_id, d.name, digest FROM datasets d "
            "JOIN inputs ON source_type = 'DATASET' AND source_id = dataset_uuid "
            "JOIN input_tags USING (input_uuid) WHERE experiment_id = ? AND value = 'training'",
            [experiment_id],
        )
        training = {run_id: (name, digest) for run_id, name, digest in uses}
        rows = connection.execute(
            "SELECT run_uuid, name, status, artifact_uri, start_time FROM runs "
            "WHERE experiment_id = ? AND lifecycle_stage = 'active' "
            "ORDER BY start_time DESC, run_uuid",
            [experiment_id],
        )
        return [
            (
                (run_id, experiment_id, name, status, artifact_uri),
                started,
                pairs("params", run_id),
                pairs("latest_metrics", run_id, "AND NOT is_nan"),
                pairs("tags", run_id),
                training.get(run_id),
            )
            for run_id, name, status, artifact_uri, started in rows.fetchall()
        ]


@contextmanager
def connect(database: Path) -> Iterator[sqlite3.Connection]:
    """One transaction."""
    with closing(sqlite3.connect(database, timeout=20)) as connection, connection:
        yield connection


@contextmanager
def _draft(database: Path) -> Iterator[Path]:
    """An empty private file beside the database, for one process at a time."""
    draft = database.with_suffix(".draft")
    with FileLock(database.with_suffix(".lock")):
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def _upgrade(database: Path) -> None:
    """A migration is no transaction, so it is done on a draft, which is then copied in as one."""
    with _draft(database) as draft:
        if not migration.is_outdated(sqlite_uri(database)):
            return  # Another process was first.
        backup = database.with_name(f"{database.name}.{time.strftime('%Y%m%d-%H%M%S')}.backup")
        _copy(database, draft)
        backup.touch(0o600, exist_ok=False)
        shutil.copyfile(draft, backup)
        log.warning(
            "An older MLflow made this store, so it is being upgraded, and that MLflow will no "
            "longer open it. The database as it was is kept in %s.",
            backup,
        )
        migration.migrate(sqlite_uri(draft))
        _copy(draft, database)


def _is_ours(location: str) -> bool:
    """Whether glaucolab made this model. Other programs may use the store too."""
    manifest = Path(local_file_uri_to_path(location), "MLmodel")
    return manifest.is_file() and b"loader_module: glaucolab_loader" in manifest.read_bytes()


def _copy(source: Path, target: Path) -> None:
    with connect(source) as reader, connect(target) as writer:
        reader.backup(writer)


def _follow_move(database: Path) -> None:
    """Point a moved or copied store at its own artifacts."""
    old, root = recorded_root(database), artifact_root(database)
    if old == root.as_uri() or not root.is_dir():
        return
    with connect(database) as connection:
        for table, column in LOCATIONS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": f"{old}/", "new": f"{root.as_uri()}/"},
            )
        query = "UPDATE experiment_tags SET value = ? WHERE key = ?"
        connection.execute(query, [root.as_uri(), ROOT_TAG])
