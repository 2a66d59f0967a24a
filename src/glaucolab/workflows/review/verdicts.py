"""A log of verdicts: a line of JSON for each, added at once and never changed."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from glaucolab._core.errors import UserError
from glaucolab.data.labels.corrections import UNGRADABLE, WORDS

LOG_NAME = "glaucolab-verdicts.jsonl"  # No run takes such a file for a sheet or for an image.
GRADES = (*WORDS, UNGRADABLE)
LONGEST_REMARK = 2000

_START = b'{"id": "'  # of every line
_WAY_OUT = "Start the review again with --verdicts FILE.jsonl, in a folder that can be written."

Image = tuple[str, str]  # the path below the data folder, and the hash of the file


def _new_id() -> str:
    return uuid.uuid4().hex


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """One person's grade for one file, as its bytes were then."""

    id: str = field(default_factory=_new_id)
    time: str = field(default_factory=_now)
    grader: str
    image: str
    digest: str
    grade: str  # one of GRADES
    label: str  # what the data said then: one of WORDS, or empty
    blind: bool  # whether the review had not yet shown the model's answer for it
    remark: str = ""

    def __post_init__(self) -> None:
        if self.grade not in GRADES:
            raise UserError(f"A grade is one of {', '.join(GRADES)}.")

    @property
    def outcome(self) -> str:
        """What it does to the label: agreed, corrected, ungradable or labelled."""
        if self.grade == UNGRADABLE:
            return UNGRADABLE
        return {self.grade: "agreed", "": "labelled"}.get(self.label, "corrected")


@dataclass(frozen=True)
class Reading:
    """What a log holds."""

    verdicts: dict[str, Verdict]  # those that were not undone, by id, oldest first
    standing: dict[Image, Verdict]  # the last of them for each image
    unblinded: set[tuple[str, str]]  # each grader and image of a verdict that was not blind
    given: int  # verdicts, undone or not
    damaged: int  # lines that cannot be read, such as one that a crash cut short


class VerdictLog:
    """Any number of threads and processes may read and add to one log."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._last: tuple[object, Reading] = None, _read(b"")
        self._require_own()

    def read(self) -> Reading:
        """The log as it is now. It is parsed again only once it has changed."""
        try:
            status = self.path.stat()
            if (state := (status.st_ino, status.st_size, status.st_mtime_ns)) != self._last[0]:
                self._last = state, _read(self.path.read_bytes())
        except FileNotFoundError:
            self._last = None, _read(b"")
        except OSError as error:
            raise UserError(f"{self.path} cannot be read: {error.strerror}.") from None
        return self._last[1]

    def add(self, verdict: Verdict, replaces: str = "") -> None:
        """Save a verdict. `replaces` is the id of the one that its grader saw standing, if any."""
        if len(verdict.remark) > LONGEST_REMARK:
            raise UserError(f"A remark may have {LONGEST_REMARK:,} characters. Shorten it.")
        with self._turn():
            other = self.read().standing.get((verdict.image, verdict.digest))
            if other and other.id != replaces:
                raise UserError(
                    f"Not saved: {other.grader} has meanwhile graded this image as {other.grade}. "
                    "Grade it again to replace that verdict."
                )
            self._append(asdict(verdict))

    def undo(self, verdict_id: str, grader: str) -> None:
        """Withdraw a verdict, so that the one before it stands again."""
        with self._turn():
            if verdict_id in self.read().verdicts:
                self._append(
                    {"id": _new_id(), "time": _now(), "grader": grader, "undoes": verdict_id}
                )

    def obstacle(self) -> str | None:
        """Why no verdict could be saved, if that is plain beforehand."""
        places = [self.path.parent, *filter(Path.exists, [self.path])]
        if all(os.access(place, os.W_OK) for place in places):
            return None
        return f"Verdicts cannot be saved, as {self.path} cannot be written. {_WAY_OUT}"

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if obstacle := self.obstacle():
            raise UserError(obstacle)
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=10):
                self._require_own()
                yield
        except OSError as error:
            reason = error.strerror or "another program keeps it locked"
            raise UserError(f"Not saved in {self.path}: {reason}. {_WAY_OUT}") from None

    def _append(self, entry: dict[str, object]) -> None:
        with self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            after_torn_line = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * after_torn_line + json.dumps(entry).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        folder = os.open(self.path.parent, os.O_RDONLY)  # A new file's name must last too.
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def _require_own(self) -> None:
        is_ours = self.read().given or not self.path.exists() or _is_torn(self.path.read_bytes())
        if self.path.suffix.lower() != ".jsonl" or not is_ours:
            raise UserError(
                f"{self.path} is not a log of verdicts. Name a new .jsonl file with --verdicts."
            )


def _is_torn(content: bytes) -> bool:
    """Whether this is no more than the start of a line of ours, as a crash may leave it."""
    lines = content.replace(b"\0", b"").splitlines()
    return all(_START.startswith(s[: len(_START)]) and not s.endswith(b"}") for s in lines)


def _read(content: bytes) -> Reading:
    given: dict[str, Verdict] = {}
    undone, damaged = set(), 0
    for line in filter(bytes.strip, content.splitlines()):
        try:
            if "undoes" in (entry := json.loads(line)):
                undone.add(entry["undoes"])
            else:
                given[entry["id"]] = _verdict(entry)
        except (ValueError, TypeError, KeyError):
            damaged += 1
    verdicts = {key: verdict for key, verdict in given.items() if key not in undone}
    standing = {(v.image, v.digest): v for v in verdicts.values()}
    unblinded = {(v.grader, v.image) for v in given.values() if not v.blind}
    return Reading(verdicts, standing, unblinded, len(given), damaged)


def _verdict(entry: dict[str, Any]) -> Verdict:
    """Fields that another program has added are passed over."""
    entry = {"remark": ""} | entry
    if any(type(entry[own.name]) is not own.type for own in fields(Verdict)):
        raise TypeError
    return Verdict(**{own.name: entry[own.name] for own in fields(Verdict)})
