"""Moving files in ways that MLflow's client does not offer."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import mlflow
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from glaucolab.tracking.location import store_uri


def download(location: str, name: str) -> bytes:
    """One file, in one request. MLflow's client makes five, to see what else the name may mean."""
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        get_artifact_repository(location, store_uri())._download_file(name, str(copy))
        return copy.read_bytes()


def upload_missing(location: str, files: Mapping[str, bytes], scratch: Path) -> None:
    """Upload the files that an artifact location lacks, or has only a part of.

    They may belong to an experiment. MLflow's client writes only those of runs and models.
    """
    folder = get_artifact_repository(location, store_uri())
    sizes = {file.path: file.file_size for file in folder.list_artifacts()}
    for name, content in files.items():
        if sizes.get(name) != len(content):
            (scratch / name).write_bytes(content)
            folder.log_artifact(str(scratch / name))


def save_pyfunc(folder: Path, **options: Any) -> None:
    """`mlflow.pyfunc.save_model`, for pins that were read from the installed libraries.

    MLflow would compare them with those libraries, and read the records of all others to do so.
    """
    with patch("mlflow.utils.environment.warn_dependency_requirement_mismatches", bool):
        mlflow.pyfunc.save_model(folder, **options)
