"""What in a model belongs to a single training image, and so must not leave by default."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from glaucolab.model.storage.code import Bundle
from glaucolab.model.storage.runtime.manifest import MANIFEST, Manifest

# Estimators that keep only a few weights, splits or averages, by the start of their full names.
# Many others look as harmless and are not: scikit-learn's forests keep each row's weight, which
# tells its class, and the components of a PCA can span exactly the training images.
WITHOUT_ROWS = (
    *(f"glaucolab.classifiers.{name}." for name in ("anchored", "boosting", "forest")),
    *(f"glaucolab.classifiers.{name}." for name in ("logistic", "network")),
    *(f"sklearn.{name}." for name in ("naive_bayes", "neural_network", "pipeline", "tree")),
    *(f"sklearn.preprocessing._data.{name}" for name in ("Standard", "Robust", "Normalizer")),
    *("sklearn.linear_model._logistic.", "sklearn.linear_model._stochastic_gradient."),
    *("sklearn.feature_selection.", "sklearn.svm._classes.LinearSVC"),
)

_FIRST_PARTS = "detector.skops"  # in format 1


def may_keep_rows(estimators: Iterable[str]) -> bool:
    """Whether a classifier made of these classes may hold the features of single images."""
    return not all(name.startswith(WITHOUT_ROWS) for name in estimators)


def needs_training_rows(manifest: Manifest) -> bool:
    """Whether a stored model cannot be parted from such rows, or may not be."""
    if manifest.format > 1:
        return bool(manifest.declared["may_keep_training_rows"])
    with zipfile.ZipFile(manifest.folder / _FIRST_PARTS) as archive:
        parts = json.loads(archive.read("schema.json"))["content"]["content"]
    return may_keep_rows(_objects_in(parts["classifier"]))


def first_format_without_rows(manifest: Manifest) -> dict[str, bytes]:
    """The files of a model of format 1 that must change for it to leave, as they are to be.

    Besides the hashes, it keeps a short row for each training image, by which it tells that an
    image is far from them. Their centre takes their place. No probability changes.
    """
    with zipfile.ZipFile(manifest.folder / _FIRST_PARTS) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    schema = json.loads(members["schema.json"])
    novelty = schema["content"]["content"]["novelty"]["content"]["content"]
    rows = np.load(io.BytesIO(members[novelty["references_"]["file"]]))
    if len(rows) > 1:  # Else this was done before. The rows are standardised: their centre is 0.
        squares = (rows.astype(float) ** 2).sum(axis=1)
        cutoff = max(squares.mean() + 4 * squares.std(), json.loads(novelty["cutoff_"]["content"]))
        novelty["cutoff_"]["content"] = json.dumps(cutoff)
        np.save(centre := io.BytesIO(), np.zeros_like(rows[:1]))
        members[novelty["references_"]["file"]] = centre.getvalue()
        members["schema.json"] = json.dumps(schema).encode()
    declared = json.dumps({**manifest.declared, "trained_on": []})
    return {_FIRST_PARTS: Bundle.of("parts", members).content, MANIFEST: declared.encode()}


def _objects_in(node: Any) -> Iterator[str]:
    """The class of each object in a part of a skops file's schema."""
    if isinstance(node, dict) and node.get("__loader__") == "ObjectNode":
        yield f"{node['__module__']}.{node['__class__']}"
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _objects_in(child)
