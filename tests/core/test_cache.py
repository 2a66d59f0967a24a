import gc
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glaucolab._core.cache import ArrayCache, trim_cache
from glaucolab._core.parallel import parallel_map


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GLAUCOLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_entry_belongs_to_its_identity():
    ArrayCache("features", {"radius": 1}).put("eye", np.arange(3))
    assert ArrayCache("features", {"radius": 1}).get("eye").tolist() == [0, 1, 2]
    assert ArrayCache("features", {"radius": 2}).get("eye") is None


def test_a_damaged_or_deleted_entry_is_a_miss(folder):
    stored = ArrayCache("features")
    stored.put("eye", np.arange(300))
    (file,) = stored.folder.iterdir()
    file.write_bytes(file.read_bytes()[:200])
    assert stored.get("eye") is None
    shutil.rmtree(folder)
    stored.put("eye", np.ones(1))
    assert stored.get("eye") == [1]


def test_a_cache_that_cannot_be_written_is_no_error(folder):
    folder.write_text("a file where the folder should be")
    ArrayCache("features").put("eye", np.ones(1))
    assert ArrayCache("features").get("eye") is None


def test_trimming_keeps_what_was_used_last(monkeypatch):
    for age, key in enumerate("abc"):
        (stored := ArrayCache("features")).put(key, np.zeros(1000, np.uint8))
        os.utime(max(stored.folder.iterdir()), (age, age))
    stored.get("a")
    monkeypatch.setenv("GLAUCOLAB_CACHE_GB", "2.5e-6")
    trim_cache()
    assert [key for key in "abc" if stored.get(key) is not None] == ["a", "c"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry[:-800] + bytes(800),
        lambda entry: entry[:999] + bytes([entry[999] ^ 1]) + entry[1000:],
        lambda entry: entry.replace(b"<f8", b"<i8"),
        lambda entry: b"",
    ],
    ids=["zeroed tail", "flipped bit", "header", "empty"],
)
def test_damage_that_leaves_a_readable_array_is_noticed(damage):
    stored = ArrayCache("features")
    stored.put("eye", np.arange(300.0))
    (file,) = stored.folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert stored.get("eye") is None
    later = ArrayCache("features")
    assert later.get("eye") is None
    later.put("eye", np.arange(300.0))
    assert ArrayCache("features").get("eye").tolist() == [*range(300)]


def test_an_entry_under_another_name_is_a_miss():
    stored = ArrayCache("features")
    stored.put("eye", np.ones(3))
    (file,) = stored.folder.iterdir()
    file.write_bytes(file.read_bytes().replace(b"eye", b"ear"))
    assert ArrayCache("features").get("ear") is None


def test_threads_fill_one_file():
    stored = ArrayCache("features")
    parallel_map(lambda number: stored.put(str(number), np.arange(number)), range(200))
    later = ArrayCache("features")
    assert [len(later.get(str(number))) for number in range(200)] == [*range(200)]
    assert len(list(stored.folder.iterdir())) == 1


@given(st.data())
def test_a_file_that_is_cut_anywhere_keeps_its_whole_entries(data):
    stored, ends = ArrayCache("features", id(data)), []
    shutil.rmtree(stored.folder, ignore_errors=True)
    for key in "abcd":
        stored.put(key, np.array(key))
        (file,) = stored.folder.iterdir()
        ends.append(file.stat().st_size)
    os.truncate(file, cut := data.draw(st.integers(0, ends[-1])))
    later = ArrayCache("features", id(data))
    whole = [key for key, end in zip("abcd", ends, strict=True) if end <= cut]
    assert [key for key in "abcd" if key in later] == whole == [later.get(key) for key in whole]


WRITER = """
import resource, signal, sys
import numpy as np
from glaucolab._core.cache import ArrayCache

name, most_bytes = sys.argv[1:]
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(most_bytes),) * 2)
stored = ArrayCache("features")
for number in range(300):
    stored.put(f"{name}{number}", np.full(100, number))
"""


def test_processes_write_at_once_and_one_outlives_a_failed_write():
    limits = {"a": 10**9, "b": 10**9, "c": 200_000}
    commands = [[sys.executable, "-c", WRITER, name, str(most)] for name, most in limits.items()]
    assert [writer.wait() for writer in list(map(subprocess.Popen, commands))] == [0, 0, 0]
    stored = ArrayCache("features")
    found = {(name, n): stored.get(f"{name}{n}") for name in limits for n in range(300)}
    assert [name for (name, n), row in found.items() if row is None or row[-1] != n] == ["c"]


def test_arrays_of_any_layout_come_back_while_threads_take_turns_in_the_collector():
    """A turn in the middle of parsing an array's header upsets Python 3.11."""
    arrays = [np.arange(size) for size in range(400)]
    arrays += [np.array(1.5), np.eye(3, 2, dtype="f2").T, np.array(["left", "right"])]
    stored = ArrayCache("layouts")
    for key, array in enumerate(arrays):
        stored.put(str(key), array)

    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.sleep(1e-4))
    gc.set_threshold(5, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as threads:
            found = list(threads.map(stored.get, map(str, range(len(arrays)))))
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()
    for array, again in zip(arrays, found, strict=True):
        np.testing.assert_array_equal(again, array, strict=True)
        assert again.flags.writeable


def test_a_file_that_is_too_large_to_keep_takes_no_others_with_it(folder, monkeypatch):
    (small := ArrayCache("landmarks")).put("eye", np.zeros(100, np.uint8))
    os.utime(max(small.folder.iterdir()), (0, 0))
    ArrayCache("features").put("eye", np.zeros(5000, np.uint8))
    monkeypatch.setenv("GLAUCOLAB_CACHE_GB", "2.5e-6")
    trim_cache()
    assert list(folder.glob("arrays/*")) == [small.folder]
