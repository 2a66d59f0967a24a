"""Models in the store: MLflow pyfuncs, and the code that the models of an experiment share."""

import atexit
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import mlflow.artifacts
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType

from glaucolab._core.cache import content_digest
from glaucolab._core.errors import UserError
from glaucolab._core.source import source_of
from glaucolab.model.storage.code import Bundle, bundles, requirements
from glaucolab.model.storage.runtime.manifest import CONTENTS, Manifest
from glaucolab.tracking import loader
from glaucolab.tracking.internals.artifacts import save_pyfunc, upload_missing
from glaucolab.tracking.location import is_server
from glaucolab.tracking.runs.recording import Record
from glaucolab.tracking.store import open_store, relocated, store_errors, unless_missing, write_once

if TYPE_CHECKING:
    from glaucolab.model.trained import TrainedModel

_TYPES = {"Float64": "double", "Int64": "long", "object": "string"}


@store_errors()
def log_files_as_model(
    record: Record,
    save: Callable[[Mapping[str, object], Path], None],
    code: Sequence[Bundle],
    pins: Sequence[str],
    is_demo: bool,
    params: Mapping[str, str],
) -> None:
    """Store the run's model, which `save` writes when given its lineage and a folder.

    `params` tell it from the others on MLflow's page of models.
    """
    client = open_store()
    lineage = {"run_id": record.run_id, "experiment_id": record.experiment_id, "demo": is_demo}
    with tempfile.TemporaryDirectory() as scratch:
        _share(code, record.experiment_id, Path(scratch))
        contents, folder = Path(scratch, CONTENTS.name), Path(scratch, "pyfunc")
        save(lineage, contents)
        model_id = _create(record, params).model_id
        _as_pyfunc(contents, pins, Model(run_id=record.run_id, model_id=model_id), folder)
        client.log_model_artifacts(model_id, str(folder))
    client.finalize_logged_model(model_id, "READY")
    write_once(
        lambda: client.log_outputs(record.run_id, [LoggedModelOutput(model_id, step=0)]),
        lambda: find_model_of(record.run_id),
    )
    for twin in _models_from(record) if is_server() else []:
        if twin.model_id != model_id:  # A slow request, served after its repeat.
            client.delete_logged_model(twin.model_id)
    record.model_id = model_id


def save_whole_model(
    model: "TrainedModel", lineage: Mapping[str, object], run_id: str, folder: Path
) -> None:
    """Write a model that no store holds into an empty folder, with its code."""
    from glaucolab.model.storage.saving import save_model  # It imports all of scikit-learn.

    parts = model.describer.descriptor, model.classifier
    with tempfile.TemporaryDirectory() as scratch:
        contents, code = Path(scratch, CONTENTS.name), bundles(*parts)
        save_model(model, code, None, lineage, contents)
        for bundle in code:
            (contents / bundle.name).write_bytes(bundle.content)
        _as_pyfunc(contents, requirements(*parts), Model(run_id=run_id), folder)


@store_errors()
def complete_model(run_id: str) -> None:
    """Give a run's model its own copy of its code, so that its folder needs nothing else."""
    manifest = Manifest.read(model_folder(run_id) / CONTENTS)
    if not (lacking := [name for name in manifest.code if not (manifest.folder / name).exists()]):
        return
    with tempfile.TemporaryDirectory() as scratch:
        (contents := Path(scratch, CONTENTS)).mkdir(parents=True)
        for name in lacking:
            shutil.copyfile(shared_bundle(manifest.folder, name), contents / name)
        try:
            open_store().log_model_artifacts(model_id_of(run_id), scratch)
        except MlflowException as error:  # A colleague's model goes on using the shared copy.
            if error.get_http_status_code() != 403 and "403" not in error.message:
                raise


@store_errors()
def shared_bundle(folder: Path, name: str) -> Path:
    """The store's copy of a bundle of code, for the model whose manifest is in `folder`."""
    experiment_id = Manifest.read(folder).declared["lineage"]["experiment_id"]
    return on_this_machine(f"{_shared_location(experiment_id)}/{name}")


@store_errors()
def find_model_of(run_id: str) -> LoggedModel | None:
    """None if the run has no model, or if it was deleted."""
    if model_ids := _outputs(run_id):
        with unless_missing():
            return open_store().get_logged_model(model_ids[0])
    return None


def model_id_of(run_id: str) -> str:
    return str(_model_of(run_id).model_id)


def model_folder(run_id: str) -> Path:
    return on_this_machine(_model_of(run_id).artifact_location)


@store_errors()
def on_this_machine(location: str) -> Path:
    """In place if the store is local, else downloaded."""
    scratch = None
    if not location.startswith(("file:", "/")):
        scratch = tempfile.mkdtemp(prefix="glaucolab-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return Path(mlflow.artifacts.download_artifacts(relocated(location), dst_path=scratch))


def _as_pyfunc(contents: Path, pins: Sequence[str], description: Model, folder: Path) -> None:
    """Our files as an MLflow model. `contents` must lie in a scratch folder."""
    own_loader = _write_loader(contents.parent)
    save_pyfunc(
        folder,
        loader_module=own_loader.stem,
        data_path=str(contents),
        code_paths=[str(own_loader)],
        pip_requirements=list(pins),
        mlflow_model=description,
        signature=_signature(Manifest.read(contents)),
    )


def _signature(manifest: Manifest) -> ModelSignature:
    """A covariate may be of any type, since the model reads 21, 21.0 and "21,0 mmHg" alike."""
    covariates = [ColSpec(AnyType(), covariate["name"]) for covariate in manifest.covariates]
    return ModelSignature(
        Schema([ColSpec("binary", "image"), *covariates]),
        Schema([ColSpec(_TYPES[kind], name) for name, kind in manifest.outputs.items()]),
    )


def _shared_location(experiment_id: str) -> str:
    return f"{open_store().get_experiment(experiment_id).artifact_location}/{loader.SHARED}"


def _share(code: Sequence[Bundle], experiment_id: str, scratch: Path) -> None:
    files = {bundle.name: bundle.content for bundle in code}
    upload_missing(_shared_location(experiment_id), files, scratch)


def _write_loader(folder: Path) -> Path:
    """Named after its content: Python imports a name once, for all the models that it loads."""
    source = source_of(Path(loader.__file__))
    file = folder / f"glaucolab_loader_{content_digest(source)[:8]}.py"
    file.write_bytes(source)
    return file


def _model_of(run_id: str) -> LoggedModel:
    if model := find_model_of(run_id):
        return model
    if _outputs(run_id):
        raise UserError(
            f"The model of run {run_id[:8]} was deleted. The same `glaucolab run` makes it again."
        )
    raise UserError(f"Run {run_id[:8]} has no model. Pick one from `glaucolab compare`.")


def _outputs(run_id: str) -> list[str]:
    outputs = open_store().get_run(run_id).outputs
    return [output.model_id for output in outputs.model_outputs] if outputs else []


def _create(record: Record, params: Mapping[str, str]) -> LoggedModel:
    # By this name alone does MLflow find it at runs:/ID/model.
    place = record.experiment_id, "model", record.run_id
    return write_once(
        lambda: open_store().create_logged_model(*place, params=dict(params)),
        lambda: next(iter(_models_from(record)), None),
    )


def _models_from(record: Record) -> list[LoggedModel]:
    condition = f"source_run_id = '{record.run_id}'"
    return list(open_store().search_logged_models([record.experiment_id], condition))
