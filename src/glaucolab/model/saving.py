"""A model as a folder, with the answers by which to check it later."""

import base64
import json
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from glaucolab import __version__
from glaucolab.data.demo import demo_eye
from glaucolab.model.archive import write_detector
from glaucolab.model.code import Code
from glaucolab.model.detector import Detector
from glaucolab.model.glaucolab_loader import MODEL_FORMAT, StoredModel

TOLERANCE = 1e-3  # in probability: another processor may round differently


def save_model(detector: Detector, code: Code, trained_on: Sequence[str], folder: Path) -> None:
    """`trained_on` holds the training files' digests, by which `evaluate` knows them again."""
    for name, source in code.files().items():
        (folder / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / "code" / name)
    write_detector(detector, folder)
    examples = _generated_files()
    manifest = {
        "format": MODEL_FORMAT,
        "glaucolab": __version__,
        "trained_on": sorted(trained_on),
        "example_files": [base64.b64encode(file).decode() for file in examples],
        "example_probabilities": detector.predict(examples)["probability"].tolist(),
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))


def reproduces_examples(model: StoredModel) -> bool:
    files = [base64.b64decode(text) for text in model.manifest["example_files"]]
    answers = model.predict(pd.DataFrame({"image": files}))["probability"].to_numpy(
        float, na_value=np.nan
    )
    return np.allclose(answers, model.manifest["example_probabilities"], rtol=0, atol=TOLERANCE)


@cache
def _generated_files() -> list[bytes]:
    eyes = [demo_eye(seed, glaucoma=bool(seed)) for seed in (0, 1)]
    return [cv2.imencode(".jpg", eye[..., ::-1])[1].tobytes() for eye in eyes]
