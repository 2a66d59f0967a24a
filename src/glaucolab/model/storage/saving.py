"""A trained model as files: its parts, and the manifest that declares them."""

import base64
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import pandas as pd

from glaucolab import __version__
from glaucolab._core.source import with_parameters
from glaucolab.data.covariates import MEASURED_CDR, Value
from glaucolab.data.dataset import Dataset
from glaucolab.data.demo import demo_eye
from glaucolab.model.combiner import Coding
from glaucolab.model.storage.archive import declare_parts, write_parts
from glaucolab.model.storage.code import Bundle, files_in
from glaucolab.model.storage.privacy import (
    first_format_without_rows,
    may_keep_rows,
    needs_training_rows,
)
from glaucolab.model.storage.runtime import Model
from glaucolab.model.storage.runtime.answers import COLUMNS, answered_statuses
from glaucolab.model.storage.runtime.correction import Correction
from glaucolab.model.storage.runtime.manifest import (
    MANIFEST,
    MODEL_FORMAT,
    PARTS,
    TRAINED_ON,
    checksum,
    feature_summary,
)
from glaucolab.model.trained import TrainedModel, examine_file

INPUTS = {"image": "binary"}
LICENCES = {
    "glaucolab's code": "MIT",
    "its networks, trained on": {
        "ACRIMA (Diaz-Pinto et al. 2019)": "CC BY 4.0",
        "HYGD (Abramovich et al.)": "ODC-By 1.0",
        "KEH (Ahn et al. 2018)": "CC0",
        "DRISHTI-GS (Sivaswamy et al. 2014, 2015)": "open, with citation; no formal licence",
    },
}


def save_model(
    model: TrainedModel,
    code: Sequence[Bundle],
    dataset: Dataset | None,
    lineage: Mapping[str, object],
    folder: Path,
) -> None:
    """Write all of a model but its code, which the manifest only names.

    Parameters
    ----------
    code
        The bundles that it runs.
    dataset
        What it was trained on. Counts go into the manifest, and hashes into a file of their own.
        None for the ready model, whose counts are in its `lineage`.
    lineage
        Where it comes from: `run_id`, `experiment_id` and `demo`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    write_parts(model, folder)
    classes = (type(part) for part in with_parameters(model.classifier) if hasattr(part, "fit"))
    manifest = {
        **_inputs([asdict(coding.covariate) for coding in _from_sheet(model)]),
        "outputs": COLUMNS,
        "answered": answered_statuses(has_covariates=model.combiner is not None),
        "parts": declare_parts(model),
        "decision": asdict(model.decision),
        "uses_ready_model": model.describer.descriptor.uses_ready_model,
        "may_keep_training_rows": may_keep_rows(f"{c.__module__}.{c.__name__}" for c in classes),
        "licences": LICENCES,
        "files": {PARTS: checksum((folder / PARTS).read_bytes())},
        "test_vectors": record_test_vectors(model),
    }
    _declare(manifest, code, dataset, lineage, folder)


def save_adapted(
    parent: Model,
    correction: Correction,
    trained_on: Collection[str],
    code: Sequence[Bundle],
    dataset: Dataset,
    lineage: Mapping[str, object],
    folder: Path,
) -> None:
    """As `save_model`, for a model that corrects its parent's answers.

    `trained_on` holds the hashes of the parent's training files. They join the site's in the one
    file that an export leaves out, so the packed parent has none, at any depth.
    """
    theirs = parent.manifest
    files = {file.as_posix(): content for file, content in files_in(theirs.folder).items()}
    files = {name: files[name] for name in files if name not in (TRAINED_ON, *theirs.code)}
    if theirs.format == 1:
        files |= first_format_without_rows(theirs)
    packed = Bundle.of("parent", files)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / packed.name).write_bytes(packed.content)

    vectors = theirs.test_vectors
    rows = correction.apply(parent.score_test_vectors())
    changed = rows[["probability", "threshold"]].replace(float("nan"), None).to_dict("records")
    manifest = {
        **_inputs(theirs.covariates),
        "outputs": theirs.outputs,
        "answered": sorted(theirs.answered),
        "parent": packed.name,
        "correction": asdict(correction),
        "uses_ready_model": theirs.uses_ready_model,
        "may_keep_training_rows": needs_training_rows(theirs),
        "licences": LICENCES | theirs.declared.get("licences", {}),
        "files": {packed.name: packed.checksum},
        "test_vectors": [
            vector | {"expected": vector["expected"] | own}
            for vector, own in zip(vectors, changed, strict=True)
        ],
    }
    _declare(manifest, code, dataset, lineage, folder, trained_on)


def _inputs(covariates: Sequence[Mapping[str, str]]) -> dict[str, object]:
    kinds = {covariate["name"]: covariate["kind"] for covariate in covariates}
    return {"inputs": INPUTS | kinds, "covariates": covariates} if covariates else {}


def _declare(
    own: Mapping[str, object],
    code: Sequence[Bundle],
    dataset: Dataset | None,
    lineage: Mapping[str, object],
    folder: Path,
    inherited: Collection[str] = (),
) -> None:
    """Write the manifest, with what every model declares, and the hashes of the training files."""
    counts = {}
    if dataset:
        hashes = {*inherited, *(sample.digest for sample in dataset.samples)}
        (folder / TRAINED_ON).write_text("\n".join(sorted(hashes)))
        counts = {"images": len(dataset), "glaucoma_images": int(dataset.labels.sum())}
    shared = {
        "format": MODEL_FORMAT,
        "glaucolab": __version__,
        "inputs": INPUTS,
        "lineage": {**lineage, **counts},
        "code": {bundle.name: bundle.checksum for bundle in code},
    }
    (folder / MANIFEST).write_text(json.dumps({**shared, **own}, indent=1))


def record_test_vectors(model: TrainedModel) -> list[dict[str, Any]]:
    """Generated images, with what the model gives for them now."""
    images = _generated_files()
    cells = [{c.covariate.name: _example(c, end) for c in _from_sheet(model)} for end in (0, -1)]
    rows = model.predict(list(images.values()), True, cells, _examined).to_dict("records")
    numbers = [name for name, kind in COLUMNS.items() if kind == "Float64"]
    return [
        {
            "name": name,
            "expected": {key: None if pd.isna(row[key]) else row[key] for key in numbers}
            | {"features": feature_summary(row["features"])},
            "image": base64.b64encode(file).decode(),
        }
        | ({"covariates": given} if given else {})
        for (name, file), given, row in zip(images.items(), cells, rows, strict=True)
    ]


def _from_sheet(model: TrainedModel) -> list[Coding]:
    codings = model.combiner.codings if model.combiner else []
    return [coding for coding in codings if coding.covariate.name != MEASURED_CDR]


def _example(coding: Coding, end: int) -> Value:
    """The first or the last level, or a standard deviation to one side of the mean."""
    if coding.levels:
        return coding.levels[end]
    return coding.means[0] + (-coding.spread, coding.spread)[end] if coding.means else None


_examined = cache(examine_file)  # No model has a part in it, and it takes longer than the rest.


@cache
def _generated_files() -> dict[str, bytes]:
    """Some descriptors also look at the retina around the disc, which only the second shows."""
    eyes = {
        "crop": demo_eye(0, glaucoma=False),
        "whole photograph": demo_eye(1, glaucoma=True, size=448, whole=True),
    }
    quality = cv2.IMWRITE_JPEG_QUALITY, 85
    return {
        name: cv2.imencode(".jpg", e[..., ::-1], quality)[1].tobytes() for name, e in eyes.items()
    }
