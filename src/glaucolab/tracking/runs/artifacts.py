"""Reading a stored run's files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from mlflow.utils.file_utils import local_file_uri_to_path
from pyarrow import csv

from glaucolab._core.errors import UserError
from glaucolab._core.parallel import parallel_map
from glaucolab.tracking.internals.artifacts import download
from glaucolab.tracking.location import is_server, store_uri, without_passwords
from glaucolab.tracking.runs.queries import StoredRun
from glaucolab.tracking.schema import Artifact
from glaucolab.tracking.store import open_store, store_errors

_OUTPUTS = {"image": pa.string(), "probability": pa.float64(), "prediction": pa.int8()}


@store_errors()
def read_text(run: StoredRun, name: str) -> str:
    if not run.artifact_uri.startswith("file:"):
        return download(run.artifact_uri, name).decode()
    # MLflow's client would look the run up and copy the file, at many times the cost.
    path = Path(local_file_uri_to_path(run.artifact_uri), name)
    if not path.exists():
        raise UserError(
            f"Run {run.run_id[:8]} has lost its {name}, which was at {path}. "
            "Put the file back, or delete the run in MLflow's UI and run it again."
        )
    return path.read_bytes().decode()


@store_errors()
def read_if_stored(run: StoredRun, name: str) -> str | None:
    """A file that only some runs have."""
    if run.artifact_uri.startswith("file:"):
        is_stored = Path(local_file_uri_to_path(run.artifact_uri), name).exists()
    else:
        is_stored = name in [file.path for file in open_store().list_artifacts(run.run_id)]
    return read_text(run, name) if is_stored else None


def place_of_files(run: StoredRun) -> str:
    """Their folder, or the page that shows them if a server keeps them."""
    if is_server():
        page = f"#/experiments/{run.experiment_id}/runs/{run.run_id}/artifacts"
        return without_passwords(f"{store_uri().rstrip('/')}/{page}")
    if not run.artifact_uri.startswith("file:"):
        return without_passwords(run.artifact_uri)
    folder = Path(local_file_uri_to_path(run.artifact_uri))
    return str(folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder)


def read_outputs(runs: Sequence[StoredRun]) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities and the predictions of comparable runs, each of shape (runs, images).

    Such runs hold the same images, and a data set is sorted by name, so their rows line up.
    """
    tables = parallel_map(_outputs, runs, "Reading predictions")
    for run, table in zip(runs, tables, strict=True):
        if table["image"] != tables[0]["image"]:
            raise UserError(
                f"{Artifact.PREDICTIONS} lists other images in run {run.run_id[:8]} than in run "
                f"{runs[0].run_id[:8]}, though they had the same data. Delete the damaged run."
            )
    return (
        np.array([table["probability"].to_numpy() for table in tables]),
        np.array([table["prediction"].to_numpy() for table in tables]),
    )


def _outputs(run: StoredRun) -> pa.Table:
    try:
        return csv.read_csv(
            pa.py_buffer(read_text(run, Artifact.PREDICTIONS).encode()),
            csv.ReadOptions(use_threads=False),
            csv.ParseOptions(newlines_in_values=True),
            csv.ConvertOptions(column_types=_OUTPUTS, include_columns=list(_OUTPUTS)),
        )
    except pa.ArrowException as error:
        raise UserError(
            f"{Artifact.PREDICTIONS} of run {run.run_id[:8]} is damaged ({error}). "
            "Delete the run in MLflow's UI and run it again."
        ) from error
