"""Arrays on disk, by key. Many processes may share the folder, and deleting it loses nothing."""

import hashlib
import io
import json
import logging
import os
import struct
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from inspect import isfunction
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from platformdirs import user_cache_path

from glaucolab._core.errors import UserError

DEFAULT_CAP_GB = 5.0
UNFINISHED = "unfinished"  # the kind of cache that only lets a stopped job go on
UNFINISHED_SECONDS = 7 * 24 * 3600  # for which it is kept after its last use
_HEADER = struct.Struct("<HQI")  # the lengths of the key and content that follow, and their seal
_PARSING = threading.Lock()  # Python 3.11's parser may fail if two threads use it at once.

log = logging.getLogger(__name__)


def digest(*parts: object) -> str:
    """A hash of JSON-like values that is the same in every process."""
    text = json.dumps(parts, sort_keys=True, default=_as_text)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _as_text(value: object) -> str:
    """A function by its name, since its own text holds its address in memory."""
    return f"{value.__module__}.{value.__qualname__}" if isfunction(value) else str(value)


def content_digest(data: bytes | memoryview) -> str:
    """The hash by which a file is known."""
    return hashlib.sha256(data).hexdigest()[:32]


def cache_folder() -> Path:
    """Where the cache is, whether or not it exists."""
    return Path(os.environ.get("GLAUCOLAB_CACHE") or user_cache_path("glaucolab")).absolute()


def make_private(folder: Path) -> Path:
    """Create a folder, and any that are missing above it, for this user alone."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def work_folder(name: str, preferred: Path | None = None) -> Path:
    """A private folder that can be written, for files that can be made again.

    It is `preferred`, or else in the cache, or else it lasts only as long as this process.
    """
    for folder in filter(None, (preferred, cache_folder() / name)):
        with suppress(OSError), TemporaryFile(dir=make_private(folder)):
            return folder
    return make_private(Path(_stand_in(cache_folder()).name, name))


@cache
def _stand_in(unwritable: Path) -> TemporaryDirectory[str]:
    advice = "Set GLAUCOLAB_CACHE to a folder that can be written."
    try:
        folder = TemporaryDirectory(prefix="glaucolab-", ignore_cleanup_errors=True)
    except OSError:
        raise UserError(f"Neither {unwritable} nor TMPDIR can be written. {advice}") from None
    log.warning("The cache %s cannot be written, so work is not kept. %s", unwritable, advice)
    return folder


class _Entry(NamedTuple):
    file: Path
    start: int
    length: int
    seal: int


def _array(saved: bytes) -> np.ndarray:
    """`np.load`, which would parse the same few headers again for every entry."""
    start = 10 + int.from_bytes(saved[8:10], "little")
    shape, is_fortran, dtype = _layout(saved[8:start])
    return np.ndarray(shape, dtype, bytearray(saved), start, order="F" if is_fortran else "C")


@lru_cache(4096)
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    with _PARSING:
        return np.lib.format.read_array_header_1_0(io.BytesIO(header))


class ArrayCache:
    """The cached results of one computation; `identity` is all that they depend on but the key.

    Make one for a whole piece of work, which its threads may share. It sees what was stored before
    its first use, and appends to a file of its own. No file has two writers, so no locks are
    needed, on which a cluster's shared disk could not be trusted. A kill spoils at most one entry.
    """

    def __init__(self, kind: str, *identity: object) -> None:
        self.folder = cache_folder() / "arrays" / f"{kind}-{digest(*identity)}"
        self._lock = threading.RLock()
        self._index: dict[str, _Entry] | None = None
        self._file = self._new_file()
        self._used = set[Path]()

    def __contains__(self, key: str) -> bool:
        """Quicker than `get`, but blind to damage."""
        return key in self._entries()

    def get(self, key: str) -> np.ndarray | None:
        """The array that was put under this key; None if there is none, or it has been damaged."""
        if (entry := self._entries().get(key)) is None:
            return None
        try:
            with entry.file.open("rb") as stream:
                stream.seek(entry.start)
                content = stream.read(entry.length)
        except OSError:
            return None
        if entry.seal != self._seal(key, content):
            return None
        if entry.file not in self._used:
            self._used.add(entry.file)
            with suppress(OSError):
                os.utime(entry.file)  # `trim_cache` removes what was used longest ago.
        return _array(content)

    def put(self, key: str, array: np.ndarray) -> None:
        """A full or read-only disk only costs the time to compute it again."""
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        name, content = key.encode(), buffer.getvalue()
        seal = self._seal(key, content)
        with self._lock:
            entries = self._entries()
            try:
                make_private(self.folder)
                with self._file.open("ab") as stream:
                    stream.write(_HEADER.pack(len(name), len(content), seal) + name + content)
                    start = stream.tell() - len(content)
                entries[key] = _Entry(self._file, start, len(content), seal)
                self._used.add(self._file)
            except OSError:
                self._give_up_file()

    def recall(self, key: str, compute: Callable[[], ArrayLike]) -> np.ndarray:
        """What is under this key, which is computed and put there if need be."""
        if (array := self.get(key)) is None:
            self.put(key, array := np.asarray(compute()))
        return array

    def discard(self) -> None:
        """Remove the files that this work has read or written, and leave those of other work."""
        for file in self._used:
            _remove(file)

    def _give_up_file(self) -> None:
        """Nothing could be read after half an entry. An empty file, as on a full disk, can stay."""
        with suppress(OSError):
            if self._file.stat().st_size:
                self._file = self._new_file()

    def _new_file(self) -> Path:
        """Later files sort later, so that an entry made again takes the place of a damaged one."""
        return self.folder / f"{time.time_ns()}-{uuid.uuid4().hex}.arrays"

    def _entries(self) -> dict[str, _Entry]:
        with self._lock:
            if self._index is None:
                self._index = {}
                with suppress(OSError):
                    for file in sorted(self.folder.glob("*.arrays")):
                        self._index.update(_entries_in(file))
            return self._index

    def _seal(self, key: str, content: bytes) -> int:
        """A checksum that also tells an entry from one that belongs elsewhere."""
        return zlib.crc32(content, zlib.crc32(f"{self.folder.name}/{key}".encode()))


def _entries_in(file: Path) -> Iterator[tuple[str, _Entry]]:
    """Up to the first that is not whole, because it is being written or its writer was killed."""
    with suppress(OSError, struct.error, UnicodeError), file.open("rb") as stream:
        size = file.stat().st_size
        while True:
            key_length, length, seal = _HEADER.unpack(stream.read(_HEADER.size))
            key, start = stream.read(key_length).decode(), stream.tell()
            if not 0 < length <= size - start:
                return
            yield key, _Entry(file, start, length, seal)
            stream.seek(start + length)


def cache_cap() -> float:
    """In bytes."""
    text = os.environ.get("GLAUCOLAB_CACHE_GB") or DEFAULT_CAP_GB
    try:
        return float(text) * 1e9
    except ValueError:
        raise UserError(f'GLAUCOLAB_CACHE_GB is "{text}". Make it a number, such as 5.') from None


def trim_cache() -> None:
    """Keep the files used last that fit in `GLAUCOLAB_CACHE_GB`, but not an abandoned job's."""
    room, entries = cache_cap(), []
    for path in (cache_folder() / "arrays").glob("*/*"):
        with suppress(OSError):
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    abandoned = time.time() - UNFINISHED_SECONDS
    for used, size, path in sorted(entries, reverse=True):
        if size > room or (used < abandoned and path.parent.name.startswith(UNFINISHED)):
            _remove(path)
        else:
            room -= size


def _remove(file: Path) -> None:
    """Its folder goes too, if nothing else is in it."""
    with suppress(OSError):
        file.unlink()
        file.parent.rmdir()
