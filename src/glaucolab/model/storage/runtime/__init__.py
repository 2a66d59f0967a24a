"""Opens a stored model, of any format, and has it prove itself.

This package imports nothing else of glaucolab, so that plain MLflow can use it where glaucolab is
missing or of another release. A model always runs the code that it was trained with: in this
process if that is what an import finds, and otherwise in a process of its own.
"""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from .answers import DEMO, SEEN, UNREADABLE, withhold_unreliable
from .bundles import Score, start_code
from .manifest import Manifest, ModelError, NoCovariates, NoImages, feature_summary, library_advice

TOLERANCE = 0.02  # in probability: another processor may round differently
OTHER_TOLERANCE = 0.05  # of any other number in a test vector, as a share of it

NO_BYTES = "an image must be its file's bytes, raw or in base64; the model opens no paths or URLs"

# No image format starts with so long a run of these characters, and then holds no other.
_BASE64 = re.compile(rb"[A-Za-z0-9+/]{16}[A-Za-z0-9+/=\r\n]*")


class Model:
    """A model that has given the answers that its manifest records, or else a `ModelError`.

    Parameters
    ----------
    score
        Gives the rows of the model's own code, with the guesses that `answer` withholds.
    bundles
        That code. The ready model has none, since it is part of the installed package.
    is_demo
        Speaks for a model that is too old to say so itself.
    tolerance
        How far a test vector's probability may have moved.
    """

    def __init__(
        self,
        manifest: Manifest,
        score: Score,
        bundles: Sequence[Path] = (),
        is_demo: bool = False,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.manifest, self.score, self.bundles = manifest, score, bundles
        self.is_demo = manifest.is_demo or is_demo
        self._check_test_vectors(tolerance)

    def predict(self, model_input: pd.DataFrame, params: object = None) -> pd.DataFrame:
        """A row of the declared outputs for each cell of `image`. A bad cell spoils no other."""
        cells = list(model_input.get("image", [None] * len(model_input)))
        files = [_file_in(cell) for cell in cells]
        if cells and all(file is None for file in files):
            raise NoImages(f"Nothing can be scored: {NO_BYTES}.")
        return self.answer(files, covariates=model_input.to_dict("records"))

    def answer(
        self,
        files: Sequence[bytes | None],
        with_features: bool = False,
        covariates: Sequence[Mapping[str, object]] = (),
    ) -> pd.DataFrame:
        """A row for each file. `with_features` adds `features`, where the model can give them.

        A model that declares covariates needs them all for each file, though any may be None.
        """
        outputs, cells = self.manifest.outputs, self._cells(covariates or [{}] * len(files))
        own = self.score([file or b"" for file in files], with_features, cells)
        own["status"] = list(map(self._status, own["status"], files))
        # Column by column: for one image, a table's `astype` takes as long as a network.
        columns = {name: _typed(own[name], kind) for name, kind in outputs.items()}
        columns |= {"features": own["features"]} if "features" in own else {}
        return withhold_unreliable(pd.DataFrame(columns), self.manifest.answered)

    def score_test_vectors(self) -> pd.DataFrame:
        """What the model's own code gives for them now, with the features."""
        vectors = self.manifest.test_vectors
        images = [base64.b64decode(vector["image"]) for vector in vectors]
        return self.score(images, True, self._cells([v.get("covariates", {}) for v in vectors]))

    def _cells(self, rows: Sequence[Mapping[str, object]]) -> list[dict[str, str | None]]:
        """The declared covariates as text, which the model's own code reads."""
        names = [covariate["name"] for covariate in self.manifest.covariates]
        if lacking := [name for name in names if any(name not in row for row in rows)]:
            raise NoCovariates(
                f"The model takes {', '.join(names)} beside each image, and was not given "
                f"{', '.join(lacking)}. Add each as a column, with null where it is not known."
            )
        return [{name: _text_in(row[name]) for name in names} for row in rows if names]

    def _status(self, own: str, file: bytes | None) -> str:
        if file is None:
            return f"{UNREADABLE}: {NO_BYTES}"
        if own not in self.manifest.answered:
            return own
        if self.is_demo:
            return DEMO
        is_known = hashlib.sha256(file).hexdigest()[:32] in self.manifest.trained_on
        return SEEN if is_known else own

    def _check_test_vectors(self, tolerance: float) -> None:
        """A model carries its code but not its libraries, and those may have changed."""
        vectors, rows = self.manifest.test_vectors, self.score_test_vectors()
        for vector, row in zip(vectors, rows.to_dict("records"), strict=True):
            for name, recorded in vector["expected"].items():
                now = feature_summary(row.get(name)) if name == "features" else row[name]
                if not _agree(name, recorded, now, tolerance):
                    change = "have changed" if name == "features" else f"is {now}, not {recorded}"
                    raise ModelError(
                        "The model does not give the answers that it recorded for generated "
                        f"images: the {name} of the {vector['name']} {change}."
                    )


class StoredModel(Model):
    """The model in a folder.

    Parameters
    ----------
    folder
        Where the manifest is.
    fetch
        Gives the path of a bundle of code that the folder lacks, by its name.
    workspace
        A private folder in which unpacked code is kept for next time.
    is_demo, tolerance
        As for `Model`.
    """

    def __init__(
        self,
        folder: Path,
        fetch: Callable[[str], Path] | None = None,
        workspace: Path | None = None,
        is_demo: bool = False,
        tolerance: float = TOLERANCE,
    ) -> None:
        manifest = Manifest.read(folder)
        bundles = [manifest.bundle(name, fetch) for name in manifest.code]
        score = start_code(manifest, bundles, workspace)
        try:
            super().__init__(manifest, score, bundles, is_demo, tolerance)
        except ModelError as error:
            raise ModelError(f"{error}{library_advice(folder)}") from error


def _load_pyfunc(path: str) -> StoredModel:
    """What MLflow calls in an export of format 1, whose loader this package is."""
    return StoredModel(Path(path))


def _agree(name: str, recorded: object, now: object, tolerance: float) -> bool:
    then, values = np.array(recorded, float), np.array(now, float)
    if then.shape != values.shape:
        return False
    # Among features, a small number is allowed as much as its fellows.
    size = np.abs(then) + (np.abs(then).mean() if then.ndim else 0.1)
    allowed = {"probability": tolerance, "threshold": 0}.get(name, OTHER_TOLERANCE * size)
    return bool(np.all((abs(values - then) <= allowed) | (np.isnan(values) & np.isnan(then))))


def _typed(column: pd.Series, kind: str) -> pd.Series:
    if kind == "object":  # JSON has no NaN.
        return pd.Series(column.to_numpy(object, na_value=None), dtype=object)
    return column.astype(kind)


def _text_in(cell: object) -> str | None:
    return None if cell is None else str(cell)  # "nan" and "<NA>" are read as empty.


def _file_in(cell: object) -> bytes | None:
    """MLflow decodes base64 in some kinds of request, and passes it on as it came in others."""
    if isinstance(cell, np.ndarray) and cell.size == 1:
        cell = cell.item()
    if not isinstance(cell, str | bytes | bytearray):
        return None
    content = cell.encode(errors="replace") if isinstance(cell, str) else bytes(cell)
    if _BASE64.fullmatch(content):
        with suppress(ValueError):
            return base64.b64decode(content)
    return None if isinstance(cell, str) else content
