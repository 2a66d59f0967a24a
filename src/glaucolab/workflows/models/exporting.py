"""A model as a folder, for someone who has no store."""

import json
import logging
import shutil
from pathlib import Path

import yaml

from glaucolab._core.cache import digest
from glaucolab._core.errors import UserError
from glaucolab._core.source import files_of
from glaucolab.model.storage import runtime
from glaucolab.model.storage.code import files_in, portable
from glaucolab.model.storage.privacy import first_format_without_rows, needs_training_rows
from glaucolab.model.storage.runtime import Model
from glaucolab.model.storage.runtime.manifest import CONTENTS, MANIFEST, TRAINED_ON
from glaucolab.workflows.models.finding import CARD, ORIGIN, UNFINISHED, find_model

DESCRIPTION = Path("MLmodel")
PYTHON = Path("python_env.yaml")
PINS = Path("requirements.txt"), Path("conda.yaml")
LOADERS = Path("code")  # the folder from which MLflow imports a model's loader

Files = dict[Path, bytes]  # by their paths in the export

log = logging.getLogger(__name__)


def export(model_uri: str, folder: Path, with_training_features: bool = False) -> str:
    """Write a model into a new or empty folder, and return the name of what was exported.

    Nothing that belongs to one training image is written unless `with_training_features`, so a
    model that needs such numbers is refused without it.
    """
    if _names_in(folder) and not (folder / UNFINISHED).is_file():
        raise _not_empty(folder)
    found = find_model(model_uri).as_files()
    model = found.load()
    files = {file: content for file, content in files_in(found.folder).items() if _is_its(file)}
    files |= {CONTENTS / b.name: b.read_bytes() for b in model.bundles}
    files[Path(ORIGIN)] = f"{found.name}\n".encode()
    if card := found.card():
        files[Path(CARD)] = card.encode()
    if not (with_training_features or model.is_demo):  # A demo's images show nobody.
        files = _without_training_images(files, model, found.name)
    if model.manifest.format == 1:
        files = _brought_up_to_date(files, model.is_demo)
    _write(files, folder)
    if with_training_features:
        log.warning(
            "It may hold numbers for single training images, which can give away their diagnoses. "
            "Share it only with people who may see the training data."
        )
    return found.name


def _is_its(file: Path) -> bool:
    """Whether a file is the model's, and not one that someone has put beside it."""
    return file in (DESCRIPTION, PYTHON, *PINS) or not {CONTENTS, LOADERS}.isdisjoint(file.parents)


def _without_training_images(files: Files, model: Model, name: str) -> Files:
    if needs_training_rows(model.manifest):
        raise UserError(
            f"Not exported: the classifier of {name} keeps the features of single training images, "
            "or cannot be shown not to, and they can give away those images' diagnoses. Train with "
            "classifier=logistic, xgboost, random_forest or ann, or add --with-training-features "
            "if everyone who gets the folder may see the training data."
        )
    if model.manifest.format == 1:
        changed = first_format_without_rows(model.manifest)
        return files | {CONTENTS / file: content for file, content in changed.items()}
    return {file: content for file, content in files.items() if file != CONTENTS / TRAINED_ON}


def _brought_up_to_date(files: Files, is_demo: bool) -> Files:
    """Format 1 checks nothing in plain MLflow, and pins a build of XGBoost that macOS lacks."""
    description = yaml.safe_load(files[DESCRIPTION])
    sources = {file.name: file.read_bytes() for file in files_of(Path(runtime.__file__).parent)}
    loader = f"glaucolab_loader_{digest(sources)[:8]}"
    description["flavors"]["python_function"]["loader_module"] = loader
    manifest = json.loads(files[CONTENTS / MANIFEST]) | {"demo": is_demo}
    return {
        **{file: content for file, content in files.items() if not file.is_relative_to(LOADERS)},
        **{LOADERS / loader / name: source for name, source in sources.items()},
        **{file: portable(files[file].decode()).encode() for file in PINS},
        CONTENTS / MANIFEST: json.dumps(manifest).encode(),
        DESCRIPTION: yaml.safe_dump(description).encode(),
    }


def _write(files: Files, folder: Path) -> None:
    """The folder is filled where it is, since a shell may stand in it. A failed export is undone.

    A killed one stays marked as unfinished: it does not load, and the next export replaces it.
    """
    ours = {ORIGIN, CARD, UNFINISHED, *(file.parts[0] for file in files)}
    if _names_in(folder) - ours:
        raise _not_empty(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / UNFINISHED).touch()
    try:
        _remove(folder, ours - {UNFINISHED})
        for file in sorted(files, key=DESCRIPTION.__eq__):  # Last: MLflow looks for it first.
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(files[file])
    except BaseException:
        _remove(folder, ours)
        if is_new:
            folder.rmdir()
        raise
    (folder / UNFINISHED).unlink()


def _names_in(folder: Path) -> set[str]:
    return {entry.name for entry in folder.iterdir()} if folder.exists() else set()


def _not_empty(folder: Path) -> UserError:
    return UserError(f"{folder} is not empty. Name a new folder, so that nothing is overwritten.")


def _remove(folder: Path, names: set[str]) -> None:
    for entry in (folder / name for name in names):
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink(missing_ok=True)
