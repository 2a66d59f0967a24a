"""The numbers that make the ready model out of its network."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glaucolab.model.decision import Decision
from glaucolab.model.novelty import Novelty
from glaucolab.model.ready import NUMBERS, ready_model
from glaucolab.model.storage.saving import record_test_vectors


def write_ready_model(
    features: ArrayLike,
    traits: ArrayLike,
    sets: ArrayLike,
    labels: ArrayLike,
    decision: Decision,
    results: pd.DataFrame | Sequence[Mapping[str, object]],
    file: Path = NUMBERS,
) -> None:
    """Write the ready model's numbers. Its network must already be in its place in the package.

    Parameters
    ----------
    features, traits
        Each training image's `read_signs` and `camera_traits`.
    sets
        The name of each image's data set. The model is meant for new cameras, so an image is
        unfamiliar only if it lies further out than those of a whole set that is left out.
    labels
        Each image's label, 0 or 1. They are only counted.
    decision
        How the score becomes a probability and a call.
    results
        The card's table: a row for each test, with its cells as they are to be printed.
    """
    groups = np.asarray(sets)
    if len(np.unique(groups)) < 2:
        raise ValueError("It takes two sets to tell how much cameras differ.")
    numbers = {
        "decision": asdict(decision),
        "images": len(groups),
        "glaucoma_images": int(np.sum(labels)),
        "results": pd.DataFrame(results).fillna("-").astype(str).to_dict("records"),
        "novelty": Novelty().fit(np.asarray(features), groups).numbers(),
        "camera": Novelty().fit(np.asarray(traits), groups).numbers(),
    }
    vectors = record_test_vectors(ready_model(numbers))
    text = json.dumps(numbers | {"test_vectors": vectors}, indent=1, allow_nan=False)
    file.write_text(f"{text}\n")
