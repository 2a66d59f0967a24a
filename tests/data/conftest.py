import io
import itertools
from functools import cache

import openpyxl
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


@pytest.fixture
def patients(load):
    """The names of each patient's images, and of no image whose patient is unknown."""

    def grouped(**keys):
        found = {}
        for sample in load(**keys).samples:
            found.setdefault(sample.patient, []).append(sample.name)
        return sorted(names for patient, names in found.items() if patient)

    return grouped


@pytest.fixture
def table(put):
    """Writes rows as CSV, or as a workbook with a tab for each keyword."""

    def write(name, rows=(), separator=",", **tabs):
        if not name.endswith(".xlsx"):
            return put(name, content="\n".join(separator.join(map(str, row)) for row in rows))
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, cells in (tabs or {"Sheet": rows}).items():
            tab = book.create_sheet(title)
            for row in cells:
                tab.append(row)
        book.save(file := io.BytesIO())
        return put(name, content=file.getvalue())

    return write
