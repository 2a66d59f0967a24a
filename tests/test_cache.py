import os
import shutil

import numpy as np
import pytest

from glaucolab.cache import Shelf, source_digest, trim_cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GLAUCOLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_entry_belongs_to_its_identity():
    Shelf("features", {"radius": 1}).put("eye", np.arange(3))
    assert Shelf("features", {"radius": 1}).get("eye").tolist() == [0, 1, 2]
    assert Shelf("features", {"radius": 2}).get("eye") is None


def test_a_damaged_or_deleted_entry_is_a_miss(folder):
    shelf = Shelf("features")
    shelf.put("eye", np.arange(300))
    (file,) = shelf.folder.iterdir()
    file.write_bytes(file.read_bytes()[:200])
    assert shelf.get("eye") is None
    shutil.rmtree(folder)
    shelf.put("eye", np.ones(1))
    assert shelf.get("eye") == [1]


def test_a_cache_that_cannot_be_written_is_no_error(folder):
    folder.write_text("a file where the folder should be")
    Shelf("features").put("eye", np.ones(1))
    assert Shelf("features").get("eye") is None


def test_trimming_keeps_what_was_used_last(monkeypatch):
    shelf = Shelf("features")
    for age, key in enumerate("abc"):
        shelf.put(key, np.zeros(1000, np.uint8))
        os.utime(shelf.folder / f"{key}.npy", (age, age))
    shelf.get("a")
    monkeypatch.setenv("GLAUCOLAB_CACHE_GB", "2.5e-6")
    trim_cache()
    assert [key for key in "abc" if shelf.get(key) is not None] == ["a", "c"]


def test_source_digest_follows_content_not_place(tmp_path):
    for name, text in {"a": "x = 1", "b": "x = 1", "c": "x = 2"}.items():
        (tmp_path / f"{name}.py").write_text(text)
    a, b, c = (source_digest(tmp_path / f"{name}.py") for name in "abc")
    assert a == b != c


def test_source_digest_follows_a_network_too(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "code.py").write_text("x = 1")
        (tmp_path / name / "network.onnx").write_text(name)
    assert source_digest(tmp_path / "a") != source_digest(tmp_path / "b")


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
    shelf = Shelf("features")
    shelf.put("eye", np.arange(300.0))
    (file,) = shelf.folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert shelf.get("eye") is None


def test_an_entry_under_another_name_is_a_miss():
    shelf = Shelf("features")
    shelf.put("eye", np.ones(3))
    (shelf.folder / "eye.npy").rename(shelf.folder / "other.npy")
    assert shelf.get("other") is None
