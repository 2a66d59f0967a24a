"""Opens a stored model. MLflow imports this file on its own, so it stands alone.

A stored model carries the code that it was trained with, and always runs that code: in this
process if the same code is what an import finds, and otherwise in a process of its own.
"""

import base64
import filecmp
import importlib.util
import json
import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

MODEL_FORMAT = 1
CONTENTS = Path("data/glaucolab")  # where MLflow puts our files inside a model's folder

# Nullable types, so that an image that was not scored has null in the server's JSON, not NaN.
COLUMNS = {
    "probability": "Float64",
    "prediction": "Int64",
    "status": "object",
    "disc_x": "Float64",
    "disc_y": "Float64",
    "disc_radius": "Float64",
    "threshold": "Float64",
}

Predict = Callable[[Sequence[bytes]], pd.DataFrame]


class NewerFormat(ValueError):
    pass


class StoredModel:
    def __init__(self, folder: Path) -> None:
        self.manifest = json.loads((folder / "manifest.json").read_text())
        if self.manifest["format"] > MODEL_FORMAT:
            raise NewerFormat(
                f"The model is stored in format {self.manifest['format']}, and this glaucolab "
                f"reads formats up to {MODEL_FORMAT}. Upgrade glaucolab."
            )
        # Last on the path, so that it never hides an installed glaucolab from the caller.
        sys.path.append(str(folder / "code"))
        same_code = all(_is_what_import_finds(entry) for entry in _entries(folder / "code"))
        self._predict = _load_here(folder) if same_code else _OwnProcess(folder)

    def predict(self, model_input: pd.DataFrame, params: object = None) -> pd.DataFrame:
        files = list(model_input["image"])
        if not all(isinstance(file, bytes | bytearray) for file in files):
            raise ValueError(
                "Each image must be the bytes of its file (base64 in dataframe_records or "
                "dataframe_split). The model opens no paths or URLs."
            )
        return self._predict([bytes(file) for file in files]).astype(COLUMNS)

    def drift(self) -> float:
        """How far its probabilities for generated images are from those that it recorded."""
        files = [base64.b64decode(text) for text in self.manifest["example_files"]]
        gaps = self._predict(files)["probability"] - self.manifest["example_probabilities"]
        return float(gaps.abs().fillna(1).max())


def _load_pyfunc(path: str) -> StoredModel:
    return StoredModel(Path(path))


def _entries(code: Path) -> list[Path]:
    return [entry for entry in code.iterdir() if entry.name != "__pycache__"]


def _is_what_import_finds(entry: Path) -> bool:
    spec = importlib.util.find_spec(entry.stem)
    if spec is None:
        return False
    found = Path([*(spec.submodule_search_locations or []), str(spec.origin)][0])
    files = [*entry.rglob("*.py"), *entry.rglob("*.onnx")]
    pairs = [(file, found / file.relative_to(entry)) for file in files]
    return all(
        theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)
        for ours, theirs in pairs or [(entry, found)]
    )


def _load_here(folder: Path) -> Predict:
    from glaucolab.model.archive import read_detector

    predict: Predict = read_detector(folder).predict
    return predict


class _OwnProcess:
    """Asks the model's own copy of this file, one line of JSON each way."""

    def __init__(self, folder: Path) -> None:
        code = folder / "code"
        path = os.pathsep.join(filter(None, [str(code), os.environ.get("PYTHONPATH")]))
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-BP", code / "glaucolab/model/glaucolab_loader.py", folder],
            env=os.environ | {"PYTHONPATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # Ctrl-C is for the caller; this one ends with its input.
        )
        weakref.finalize(self, self._process.communicate)

    def __call__(self, files: Sequence[bytes]) -> pd.DataFrame:
        assert self._process.stdout
        request = json.dumps([base64.b64encode(file).decode() for file in files])
        with self._lock:
            print(request, file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline() or '{"error": "it stopped"}')
        if "error" in reply:
            raise ValueError(f"The model's own code failed: {reply['error']}")
        return pd.DataFrame(reply)


def _answer_requests(folder: Path) -> None:
    replies, sys.stdout = sys.stdout, sys.stderr  # A plug-in's prints are not replies.
    predict = None
    for request in sys.stdin:
        try:
            predict = predict or _load_here(folder)
            reply = predict([base64.b64decode(file) for file in json.loads(request)]).to_dict(
                "list"
            )
        except Exception as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    _answer_requests(Path(sys.argv[1]))
