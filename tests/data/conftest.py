import itertools
from functools import cache

import pytest
from PIL import Image

from glaucolab.data.demo import demo_eye
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource


@cache
def small_eye(seed):
    return demo_eye(seed, glaucoma=False, size=72)[12:60]


@pytest.fixture
def put(tmp_path):
    """Writes files below the test's folder: text, bytes or pixels, else a new 72 x 48 eye."""
    seeds = itertools.count()

    def write(*names, content=None):
        for name in names:
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str | bytes):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            else:
                Image.fromarray(small_eye(next(seeds)) if content is None else content).save(path)
        return path

    return write


@pytest.fixture
def load(tmp_path):
    """The training set in the test's folder, given these `data.*` keys."""
    return lambda **keys: load_data(DataSource(**{"path": str(tmp_path), **keys}))[0]


@pytest.fixture
def labels(load):
    return lambda **keys: {sample.name: sample.label for sample in load(**keys).samples}
