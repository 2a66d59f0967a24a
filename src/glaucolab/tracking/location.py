"""Where the store is. Nothing here imports MLflow, so it costs no time."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from glaucolab.errors import UserError

SQLITE = "sqlite:///"
URI_VARIABLE = "MLFLOW_TRACKING_URI"


class StoreError(UserError):
    """The store cannot be reached or written, so further work could not be kept."""


def store_uri() -> str:
    """`MLFLOW_TRACKING_URI`, else `mlruns/mlflow.db` under the working directory."""
    database = embedded_database()
    return sqlite_uri(database) if database else os.environ[URI_VARIABLE]


def embedded_database() -> Path | None:
    """The SQLite file, unless the store is of another kind."""
    uri = os.environ.get(URI_VARIABLE) or f"{SQLITE}mlruns/mlflow.db"
    return Path(unquote(uri.removeprefix(SQLITE))).resolve() if uri.startswith(SQLITE) else None


def sqlite_uri(database: Path) -> str:
    return SQLITE + quote(database.as_posix(), safe="/:")


def artifact_root(database: Path) -> Path:
    return database.parent / "artifacts"


def pin_store() -> None:
    """Make every worker, and this process after a change of directory, use the same store."""
    os.environ[URI_VARIABLE] = store_uri()


def without_passwords(text: str) -> str:
    text = re.sub(r"(://[^/\s:]*):\S*@", r"\1:***@", text)
    return re.sub(r"(?i)([?&;](?:password|pwd)=)[^&;\s]*", r"\1***", text)
