"""What a stored model says of itself. docs/model-format.md describes the file."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

MODEL_FORMAT = 2
CONTENTS = Path("data/glaucolab")  # where MLflow puts our files inside a model's folder

# In that folder:
MANIFEST = "manifest.json"
PARTS = "parts.skops"
TRAINED_ON = "trained_on.txt"  # a hash of each training file; an export leaves it out

SUMMARY_LENGTH = 32

# Format 1 declared neither.
_FIRST_OUTPUTS = {
    "probability": "Float64",
    "prediction": "Int64",
    "status": "object",
} | dict.fromkeys(("disc_x", "disc_y", "disc_radius", "threshold"), "Float64")
_FIRST_ANSWERED = (
    *("ok", "far from the training data", "seen in training"),
    "demo model: it knows nothing of real eyes",
)


class ModelError(ValueError):
    """The model cannot be opened, or cannot answer. The text says why, and what to do."""


class NoImages(ValueError):
    """A request holds nothing that could be an image."""


class NoCovariates(ValueError):
    """A request lacks a column that the model needs beside the image."""


@dataclass(frozen=True)
class Manifest:
    """A model's manifest, with the same view of every format."""

    folder: Path
    declared: Mapping[str, Any]  # the file as it is

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """Raises `ModelError` for a newer format, and for a file that is not the declared one."""
        try:
            manifest = cls(folder, json.loads((folder / MANIFEST).read_bytes()))
        except ValueError as error:
            raise _damaged(folder / MANIFEST) from error
        if manifest.format > MODEL_FORMAT:
            raise ModelError(
                f"The model is stored in format {manifest.format}, and this glaucolab reads "
                f"formats up to {MODEL_FORMAT}. Upgrade glaucolab."
            )
        for name, checksum in manifest.declared.get("files", {}).items():
            _require_intact(folder / name, checksum)
        return manifest

    @property
    def format(self) -> int:
        return int(self.declared["format"])

    @property
    def code(self) -> Mapping[str, str]:
        """The checksum of each bundle of code, by name. Format 1 has a folder `code` instead."""
        return dict(self.declared.get("code", {}))

    @property
    def parent(self) -> str | None:
        """The zip file that holds the model from which this one was adapted, if it was."""
        return self.declared.get("parent")

    @property
    def uses_ready_model(self) -> bool:
        """Whether it holds the ready model's network, which has training images of its own."""
        return bool(self.declared.get("uses_ready_model"))

    @property
    def covariates(self) -> list[dict[str, Any]]:
        """The `name`, `kind` and `unit` of each input besides the image."""
        return list(self.declared.get("covariates", ()))

    @property
    def outputs(self) -> Mapping[str, str]:
        """The pandas type of each column."""
        return dict(self.declared.get("outputs", _FIRST_OUTPUTS))

    @cached_property
    def answered(self) -> frozenset[str]:
        """The statuses that come with a probability and a prediction."""
        return frozenset(self.declared.get("answered", _FIRST_ANSWERED))

    @property
    def is_demo(self) -> bool:
        return bool(self.declared.get("lineage", self.declared).get("demo"))

    @property
    def is_ready_model(self) -> bool:
        """Whether it is a release's ready model as it came, or an export of that."""
        return "ready_model" in self.declared.get("lineage", ())

    @cached_property
    def trained_on(self) -> frozenset[str]:
        """The hashes of the training files. Empty if the model was exported without them."""
        if (file := self.folder / TRAINED_ON).is_file():
            return frozenset(file.read_text().split())
        return frozenset(self.declared.get("trained_on", ()))

    @property
    def test_vectors(self) -> list[dict[str, Any]]:
        """Each has a `name`, an `image` in base64, any `covariates`, and the numbers `expected`."""
        if self.format > 1:
            return list(self.declared["test_vectors"])
        recorded = self.declared["example_files"], self.declared["example_probabilities"]
        return [
            {"name": "crop", "image": image, "expected": {"probability": probability}}
            for image, probability in zip(*recorded, strict=True)
        ]

    def bundle(self, name: str, fetch: Callable[[str], Path] | None) -> Path:
        """Where a bundle of the model's code is: beside the manifest, or where `fetch` has it."""
        file = self.folder / name
        file = fetch(name) if fetch and not file.exists() else file
        _require_intact(file, self.code[name])
        return file


def checksum(content: bytes) -> str:
    """How a manifest identifies a file."""
    return hashlib.sha256(content).hexdigest()


def feature_summary(features: Any) -> list[float] | None:
    """The length of each of a few stretches of a row of features, if there is a row.

    Far from its training images a kernel gives one probability whatever the features are, so
    the probability alone would not show that a descriptor has changed.
    """
    if np.ndim(features) != 1:
        return None
    stretches = np.array_split(np.array(features, float), min(SUMMARY_LENGTH, len(features)))
    return [float(np.linalg.norm(stretch)) for stretch in stretches]


def library_advice(folder: Path) -> str:
    """For a model that fails: a sentence on its libraries, if any is not the one that it pins."""
    file = (folder / "../../requirements.txt").resolve()
    pins = re.findall(r"(?m)^([\w.-]+)==([\w.]+)", file.read_text() if file.is_file() else "")
    installed = {_release(found.name, found.version) for found in metadata.distributions()}
    other = sorted(name for name, _ in {_release(*pin) for pin in pins} - installed)
    return f" It was made with another {', '.join(other)}: pip install -r {file}" if other else ""


def _release(name: str, version: str) -> tuple[str, str]:
    """A library and its version, whichever build of it this is."""
    return name.lower().replace("_", "-").removesuffix("-cpu"), version.partition("+")[0]


def _require_intact(file: Path, expected: str) -> None:
    if not file.is_file():
        raise ModelError(
            f"The model lacks {file.name}. Use it in its store, or a copy that `glaucolab export` "
            "wrote."
        )
    if checksum(file.read_bytes()) != expected:
        raise _damaged(file)


def _damaged(file: Path) -> ModelError:
    return ModelError(f"{file} is damaged, or has been changed. Restore it from a copy.")
