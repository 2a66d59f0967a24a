"""The answers of a long job, kept in the cache until it ends, so that a kill loses little."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd

from glaucolab._core.cache import ArrayCache, content_digest, digest
from glaucolab._core.source import code_digest
from glaucolab.data.covariates import Values
from glaucolab.model.storage.runtime import Model

LONG = 1000  # images; fewer take under a minute

Answer = Callable[[Sequence[bytes], Sequence[Values]], pd.DataFrame]


@contextmanager
def resumable(model: Model, images: int) -> Iterator[Answer]:
    """`model.answer` for so many images. What it gave in a job that was stopped is not done again.

    Answers are found by the files' bytes, so a file that has changed since is scored anew.
    """

    def answer(files: Sequence[bytes], covariates: Sequence[Values]) -> pd.DataFrame:
        return model.answer(files, covariates=covariates)

    if images < LONG:
        yield answer
        return
    manifest = model.manifest
    # A manifest names a model's own code, but neither the ready model's nor the libraries here.
    installed = code_digest(f"glaucolab.model.{'ready' if manifest.is_ready_model else 'trained'}")
    hashes = sorted(manifest.trained_on)
    kept = ArrayCache("answers", manifest.declared, hashes, model.is_demo, installed)

    def answer_once(files: Sequence[bytes], covariates: Sequence[Values]) -> pd.DataFrame:
        key = digest(list(map(content_digest, files)), covariates)
        if (text := kept.get(key)) is not None:
            return pd.DataFrame(json.loads(text.item()), dtype=object).astype(manifest.outputs)
        rows = answer(files, covariates)
        kept.put(key, np.array(json.dumps(rows.to_dict("list")).encode()))
        return rows

    yield answer_once
    shutil.rmtree(kept.folder, ignore_errors=True)  # They are patients' diagnoses.
