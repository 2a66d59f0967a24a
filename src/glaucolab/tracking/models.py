"""Models in the store: MLflow pyfuncs that carry their own code."""

import atexit
import shutil
import tempfile
from pathlib import Path

import mlflow.artifacts
import mlflow.pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema

from glaucolab.data.dataset import Dataset
from glaucolab.errors import UserError
from glaucolab.model import glaucolab_loader
from glaucolab.model.code import Code
from glaucolab.model.detector import Detector
from glaucolab.model.saving import save_model
from glaucolab.tracking.runs import Record
from glaucolab.tracking.store import open_store, store_errors

_TYPES = {"Float64": "double", "Int64": "long", "object": "string"}
SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec("binary", "image")]),
    outputs=Schema([ColSpec(_TYPES[t], name) for name, t in glaucolab_loader.COLUMNS.items()]),
)


@store_errors()
def log_model(record: Record, detector: Detector, code: Code, dataset: Dataset) -> None:
    client = open_store()
    with tempfile.TemporaryDirectory() as scratch:
        contents, folder = Path(scratch, glaucolab_loader.CONTENTS.name), Path(scratch, "pyfunc")
        save_model(detector, code, [sample.digest for sample in dataset.samples], contents)
        model_id = client.create_logged_model(record.experiment_id, "model", record.run_id).model_id
        mlflow.pyfunc.save_model(
            folder,
            loader_module="glaucolab_loader",
            data_path=str(contents),
            code_paths=[glaucolab_loader.__file__],
            pip_requirements=code.requirements(),
            mlflow_model=Model(run_id=record.run_id, model_id=model_id),
            signature=SIGNATURE,
        )
        client.log_model_artifacts(model_id, str(folder))
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(record.run_id, [LoggedModelOutput(model_id, step=0)])


@store_errors()
def model_id_of(run_id: str) -> str:
    outputs = open_store().get_run(run_id).outputs
    if not (outputs and outputs.model_outputs):
        raise UserError(f"Run {run_id[:8]} has no model. Pick one from `glaucolab compare`.")
    return str(outputs.model_outputs[0].model_id)


@store_errors()
def model_folder(run_id: str) -> Path:
    return on_this_machine(open_store().get_logged_model(model_id_of(run_id)).artifact_location)


@store_errors()
def on_this_machine(location: str) -> Path:
    """In place if the store is local, else downloaded."""
    scratch = None
    if not location.startswith(("file:", "/")):
        scratch = tempfile.mkdtemp(prefix="glaucolab-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return Path(mlflow.artifacts.download_artifacts(location, dst_path=scratch))
