import itertools

import numpy as np
import pytest
from PIL import Image

from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource


@pytest.fixture
def put(tmp_path):
    """Writes files below the test's folder: text, bytes or pixels, else a new 24 x 16 image."""
    seeds = itertools.count()

    def write(*names, content=None):
        for name in names:
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str | bytes):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            else:
                noise = np.random.default_rng(next(seeds)).integers(0, 256, (16, 24, 3), np.uint8)
                Image.fromarray(noise if content is None else content).save(path)
        return path

    return write


@pytest.fixture
def load(tmp_path):
    """The training set in the test's folder, given these `data.*` keys."""
    return lambda **keys: load_data(DataSource(**{"path": str(tmp_path), **keys}))[0]


@pytest.fixture
def labels(load):
    return lambda **keys: {sample.name: sample.label for sample in load(**keys).samples}
