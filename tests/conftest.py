import gc
import itertools
import logging
import shutil
import sqlite3
import sys
import tarfile
import tempfile
import threading
from functools import cache, wraps
from pathlib import Path

import pytest
from cachetools import LRUCache, cached
from hypothesis import settings
from PIL import Image
from sqlalchemy import Engine, event

from glaucolab._core.cache import content_digest
from glaucolab.data.demo import demo_eye, write_demo
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.imaging import examination

gc.set_threshold(200_000, 20, 100)  # As the command line sets it.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Small enough that a run takes a fraction of a second.
SMALL = ("framing=none", "framing.size=64", "validation.folds=3", "validation.inner_folds=2")


def pytest_collection_finish():
    gc.freeze()


@event.listens_for(Engine, "connect")
def _without_waiting_for_the_disk(connection, _):
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


_examine, _sharing = examination.examine, threading.Event()
_examine_once = cached(
    LRUCache(200e6, getsizeof=lambda seen: seen.photograph.nbytes + 50_000),
    key=lambda rgb: (rgb.shape, content_digest(rgb.tobytes())),
    lock=threading.Lock(),
)(lambda rgb: _examine(rgb.copy()))


@wraps(_examine)
def _examine_or_recall(rgb):
    return _examine_once(rgb) if _sharing.is_set() and rgb.nbytes < 1e7 else _examine(rgb)


examination.examine = _examine_or_recall


@cache
def _drawing_once(draw):
    """For a plot of a table. Many tests make the same run."""
    once = cached({}, key=lambda table, *title: (content_digest(table.to_csv().encode()), *title))
    return once(draw)


@pytest.fixture(autouse=True)
def shares_work(request):
    """Whether this test reuses what others have worked out from the same images: their
    examinations, and the cache and plots of `lab`. That is most of what a small run does.

    One that takes `monkeypatch`, itself or through a fixture, may change that work or count it, so
    it does its own. So does one that is marked `own_work`.
    """
    is_own = "monkeypatch" in request.fixturenames or request.node.get_closest_marker("own_work")
    if not is_own:
        _sharing.set()
    yield not is_own
    _sharing.clear()


@pytest.fixture(autouse=True, scope="session")
def _own_cache_and_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLAUCOLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(scope="session")
def unpack_stored():
    """Unpacks into a folder what an earlier release stored in a format."""

    def unpack(folder, number):
        with tarfile.open(Path(__file__).parent / f"stored/format_{number}.tar.xz") as archive:
            archive.extractall(folder, filter="data")

    return unpack


@pytest.fixture(scope="session")
def eyes(tmp_path_factory):
    """60 generated eyes in class folders. Copy them before changing anything."""
    return write_demo(tmp_path_factory.mktemp("eyes") / "clinic", 60, seed=1, size=160)


@pytest.fixture(scope="session")
def new_store(tmp_path_factory):
    """Copying a store is much quicker than creating one."""
    from glaucolab.tracking.internals import embedded

    folder = tmp_path_factory.mktemp("new") / "mlruns"
    embedded.create(folder / "mlflow.db")
    return folder


@pytest.fixture(scope="session")
def warm_cache(eyes, tmp_path_factory):
    """A cache with what every run on `eyes` works out first, which is most of a small run."""
    from glaucolab.auditing.groups import find_groups
    from glaucolab.auditing.shortcuts import camera_shortcuts

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLAUCOLAB_CACHE", str(folder := tmp_path_factory.mktemp("warm")))
        dataset, _ = load_data(DataSource(str(eyes)))
        camera_shortcuts(dataset, find_groups(dataset.samples).groups)
    return folder


@pytest.fixture(scope="session")
def shared_cache(warm_cache, tmp_path_factory):
    return shutil.copytree(warm_cache, tmp_path_factory.mktemp("shared") / "cache")


@pytest.fixture(scope="session")
def first_runs():
    """The stores that `Lab.first_run` has made, by their overrides."""
    return {}


@pytest.fixture
def lab(
    request,
    shares_work,
    new_store,
    warm_cache,
    shared_cache,
    first_runs,
    eyes,
    tmp_path,
    capsys,
    caplog,
):
    """The command line, in this process, in an empty folder with a store of its own."""
    monkeypatch = request.getfixturevalue("monkeypatch")  # Not declared, or no test would share.
    shutil.copytree(new_store, tmp_path / "mlruns")
    cache = shared_cache if shares_work else shutil.copytree(warm_cache, tmp_path / "cache")
    for checkpoints in cache.glob("arrays/search-*"):  # Every test makes its own searches.
        shutil.rmtree(checkpoints)
    if shares_work:
        from glaucolab.workflows.training import figures, results

        for module, name in (results, "performance_plots"), (figures, "zone_plot"):
            monkeypatch.setattr(module, name, _drawing_once(getattr(module, name)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["glaucolab"])
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("GLAUCOLAB_CACHE", str(cache))
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    monkeypatch.setattr(logging.getLogger("glaucolab"), "handlers", [logging.NullHandler()])
    caplog.set_level(logging.INFO, "glaucolab")
    lab = Lab(eyes, tmp_path, first_runs, capsys, monkeypatch)
    lab.use_store(tmp_path / "mlruns")
    return lab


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
def folders(lab, tmp_path):
    """The lab's folder, with the images that the examples of the Python functions name."""
    shutil.copytree(lab.eyes, tmp_path / "photos")
    write_demo(tmp_path / "other_hospital", 20, seed=2, size=160)
    shutil.copytree(tmp_path / "other_hospital", tmp_path / "new_photos")
    return tmp_path


class Lab:
    def __init__(self, eyes, folder, first_runs, capsys, monkeypatch):
        self.eyes, self._folder, self._first_runs = eyes, folder, first_runs
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def __call__(self, *arguments):
        """Run a command and return its standard output."""
        from glaucolab.cli import glaucolab

        self._capsys.readouterr()
        glaucolab.main([str(argument) for argument in arguments], standalone_mode=False)
        return self._capsys.readouterr().out

    def use_store(self, folder):
        from glaucolab.tracking.location import sqlite_uri

        self._monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(folder / "mlflow.db"))

    def run(self, *overrides, data=None):
        """A small sweep. Returns the latest configuration's run."""
        self("run", *SMALL, f"data.path={data or self.eyes}", *overrides)
        return self.runs()[-1]

    def first_run(self, *overrides):
        """`run`, for a test that only needs the run to be there. It must come before any other use
        of the store. The run is made once, and later tests get a copy of its store."""
        store = self._folder / "mlruns"
        if kept := self._first_runs.get(overrides):
            shutil.copytree(kept, store, dirs_exist_ok=True)
        else:
            self.run(*overrides)
            kept = Path(tempfile.mkdtemp(dir=self._folder.parent), "mlruns")
            self._first_runs[overrides] = shutil.copytree(store, kept)
        (run,) = self.runs()
        return run

    def empty_cache(self):
        """From here on, no work is reused."""
        _sharing.clear()
        shutil.rmtree(self._folder / "cache", ignore_errors=True)
        self._monkeypatch.setenv("GLAUCOLAB_CACHE", str(self._folder / "cache"))

    @property
    def client(self):
        from glaucolab.tracking.store import open_store

        return open_store()

    def runs(self, kind="configuration"):
        """Oldest first."""
        experiments = [experiment.experiment_id for experiment in self.client.search_experiments()]
        return self.client.search_runs(experiments, f"tags.`glaucolab.kind` = '{kind}'")[::-1]

    def file(self, run, name):
        from mlflow.utils.file_utils import local_file_uri_to_path

        return Path(local_file_uri_to_path(run.info.artifact_uri), name)

    def table(self, run, name="predictions.csv"):
        from glaucolab.report.csv_text import from_csv

        return from_csv(self.file(run, name).read_text(encoding="utf-8"))
