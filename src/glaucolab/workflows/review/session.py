"""One review: its eyes, what is known of each so far, and the verdicts on them."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from glaucolab._core.cache import content_digest
from glaucolab._core.errors import UserError, describe_error
from glaucolab.data.images import dicom
from glaucolab.data.images.limits import UnreadableImage, read_file
from glaucolab.data.labels.corrections import WORDS
from glaucolab.evaluation.evidence import Scorer
from glaucolab.model.storage.runtime.answers import UNREADABLE
from glaucolab.workflows.review.mix import shuffled
from glaucolab.workflows.review.roster import Eye, Roster
from glaucolab.workflows.review.verdicts import LOG_NAME, Verdict, VerdictLog

MISSING, CHANGED = "the file is missing", "the file has changed"
NUMBERS = (
    *("probability", "threshold", "prediction", "quality", "vertical_cdr"),
    *("disc_x", "disc_y", "disc_radius"),
)
AT_ONCE = 8  # images that are scored together behind the pages

log = logging.getLogger(__name__)


class Unavailable(UserError):
    """An image's file is not the one under review. The text is its status."""


class Answerer(Protocol):
    """Where the answers come from: a run's held-out predictions, or a model."""

    def answer(self, eyes: Sequence[Eye], files: Sequence[bytes]) -> pd.DataFrame:
        """A row for each eye, with `status` and any of `NUMBERS` that were not known before."""

    def scorer(self, eye: Eye | None) -> tuple[Scorer, str]:
        """What explains an eye's answer, or scores a new image; and a sentence that says so."""


@dataclass(frozen=True)
class Material:
    """What there is to review."""

    title: str
    origin: str  # says whose answers these are
    eyes: Sequence[Eye]
    answerer: Answerer
    roster: Roster | str  # or why the sheets cannot be read
    cautions: Sequence[str] = ()
    # A run's: each image's hash, and a row for each with its held-out answer and its `patient`.
    digests: Mapping[Path, str] = field(default_factory=dict)
    held_out: pd.DataFrame | None = None


class Review:
    """Safe to use from several threads. A row is a position in `eyes`.

    Attributes
    ----------
    table
        A row for each eye: `name`, `label`, `patient`, `status` (empty until it has been looked
        at), `NUMBERS` and `error`. It is replaced and never changed, so a reader needs no lock.
    shown
        The rows whose answers a page has shown.
    dropped_files
        The hashes of the photographs that were dropped on a page, and so had an answer shown.
    """

    def __init__(self, material: Material, grader: str, verdicts: Path | None = None) -> None:
        self.material, self.eyes, self.grader = material, material.eyes, grader
        self.rows = {eye.key: row for row, eye in enumerate(self.eyes)}
        self.shown: set[int] = set()
        self.dropped_files: set[str] = set()
        self.failure = ""  # why the scoring behind the pages has stopped, if it has
        folders = {eye.folder: verdicts or eye.folder / LOG_NAME for eye in self.eyes}
        self.logs = {path: VerdictLog(path) for path in folders.values()}
        self._log_of = {folder: self.logs[path] for folder, path in folders.items()}
        self._named = {(eye.folder, eye.own_name): row for row, eye in enumerate(self.eyes)}
        self._digests = dict(material.digests)
        self._subjects: dict[Path, dicom.Subject] = {}
        self._wanted: deque[int] = deque(maxlen=200)
        self._lock = threading.Lock()

        labels = np.array([eye.label for eye in self.eyes], float)
        self.has_labels = not np.isnan(labels).all()
        self.table = pd.DataFrame({"name": [eye.name for eye in self.eyes], "label": labels})
        self.table = self.table.assign(status="", **dict.fromkeys((*NUMBERS, "patient"), np.nan))
        self._update(self._patients())
        if material.held_out is not None:
            self._update(material.held_out)
        roster = material.roster
        self.subgroups = pd.DataFrame() if isinstance(roster, str) else roster.subgroups(self.eyes)

    def content(self, row: int) -> bytes:
        """The image's file, as it was when the run or this review first read it."""
        path = self.eyes[row].path
        try:
            content = read_file(path)
        except UnreadableImage as error:
            raise Unavailable(f"{UNREADABLE}: {error}" if path.exists() else MISSING) from None
        if self._digests.setdefault(path, found := content_digest(content)) != found:
            raise Unavailable(CHANGED)
        return content

    def fill(self, rows: Sequence[int]) -> None:
        """Work out now what is not yet known of these eyes."""
        files, faults = {}, {}
        for row in rows:
            try:
                files[row] = self.content(row)
            except Unavailable as fault:
                faults[row] = str(fault)
        for row, file in files.items():
            with suppress(Exception):  # The answer says what is wrong with a damaged file.
                if dicom.is_dicom(file):
                    self._subjects[self.eyes[row].path] = dicom.subject(file)
        if files:
            found = self.material.answerer.answer([self.eyes[r] for r in files], [*files.values()])
            self._update(found.filter(["status", *NUMBERS]).set_axis(list(files)))
        if faults:
            self._update(pd.DataFrame({"status": faults}))

    def hurry(self, rows: Iterable[int]) -> None:
        """Put these eyes first in the work behind the pages."""
        self._wanted.extendleft(reversed(list(rows)))

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Look at every eye in the background, for as long as the block lasts."""
        stop = threading.Event()
        (worker := threading.Thread(target=self.fill_all, args=[stop.is_set], daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            worker.join()

    def fill_all(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Look at every eye that is still waiting."""
        try:
            while not should_stop() and len(
                waiting := self.table.index[self.table["status"] == ""]
            ):
                wanted = [self._wanted.popleft() for _ in range(min(AT_ONCE, len(self._wanted)))]
                rows = waiting.intersection(wanted) if wanted else shuffled(waiting)[:AT_ONCE]
                self.fill(rows.tolist())
            if self._subjects and self.material.held_out is None:
                self._update(self._patients())
        except Exception as error:
            self.failure = f"Scoring has stopped. {describe_error(error)}"
            log.warning("%s", self.failure)

    def others_of(self, row: int) -> pd.Index:
        """The rows of the same patient's other images."""
        patients = self.table["patient"]
        return patients.index[patients == patients[row]].difference([row])

    def verdicts(self) -> dict[int, Verdict]:
        """The verdict that stands for each row, oldest first. One on other bytes does not."""
        found = {}
        for folder, own in self._log_of.items():
            for (name, digest), verdict in own.read().standing.items():
                row = self._named.get((folder, name))
                if row is not None and self.digest(row) == digest:
                    found[row] = verdict
        return dict(sorted(found.items(), key=lambda item: item[1].time))

    def obstacles(self) -> list[str]:
        """Why verdicts could not be saved, if that is plain beforehand."""
        return [obstacle for own in self.logs.values() if (obstacle := own.obstacle())]

    def is_blind(self, row: int) -> bool:
        """Whether, for all that this review and the log can tell, the grader has seen no answer.

        One for another image of the patient counts too: it is often of the same eye.
        """
        return not any(map(self._was_answer_seen, [row, *self.others_of(row)]))

    def grade(
        self, row: int, grade: str, remark: str = "", replaces: str = "", digest: str = ""
    ) -> Verdict:
        """Save a verdict.

        `replaces` is the id of the verdict that the page showed, and `digest` the hash of its
        image. A page may be older than this review, and of another folder with the same names.
        """
        eye, found = self.eyes[row], content_digest(self.content(row))
        if digest and digest != found:
            raise UserError(
                "Not saved: your page was from an earlier review, and showed another photograph "
                "of this name. Look at this one, and grade it again."
            )
        verdict = Verdict(
            grader=self.grader,
            image=eye.own_name,
            digest=found,
            grade=grade,
            label="" if eye.label is None else WORDS[eye.label],
            blind=self.is_blind(row),
            remark=remark.strip(),
        )
        self._log_of[eye.folder].add(verdict, replaces)
        return verdict

    def undo(self, row: int, verdict_id: str) -> None:
        """Withdraw a verdict on this eye."""
        self._log_of[self.eyes[row].folder].undo(verdict_id, self.grader)

    def corrected_sheet(self) -> str:
        """The labels with the standing verdicts in them, as a CSV for `data.labels`."""
        if isinstance(roster := self.material.roster, str):
            raise UserError(f"No corrected sheet can be made. {roster}")
        return roster.corrected_sheet(self._verdicts_by_file())

    def unused_verdicts(self) -> list[Verdict]:
        """Those in the logs that the corrected sheet leaves out, as their files are not at hand."""
        used = {verdict.id for verdict in self._verdicts_by_file().values()}
        standing = (v for own in self.logs.values() for v in own.read().standing.values())
        return [verdict for verdict in standing if verdict.id not in used]

    def digest(self, row: int) -> str | None:
        """The hash of the image under review, unless its file could never be read."""
        if (path := self.eyes[row].path) not in self._digests:
            with suppress(Unavailable):
                self.content(row)
        return self._digests.get(path)

    def _verdicts_by_file(self) -> dict[Path, Verdict]:
        found = {}
        for row, verdict in self.verdicts().items():
            with suppress(Unavailable):
                self.content(row)
                found[self.eyes[row].path] = verdict
        return found

    def _was_answer_seen(self, row: int) -> bool:
        eye = self.eyes[row]
        return (
            row in self.shown
            or (self.grader, eye.own_name) in self._log_of[eye.folder].read().unblinded
            or bool(self.dropped_files and self.digest(row) in self.dropped_files)
        )

    def _patients(self) -> pd.DataFrame:
        roster = self.material.roster
        known = {} if isinstance(roster, str) else roster.patients(self._subjects)
        numbers = pd.factorize(pd.Series([known.get(eye.path) for eye in self.eyes]))[0]
        return pd.DataFrame({"patient": np.where(numbers < 0, np.nan, numbers)})

    def _update(self, found: pd.DataFrame) -> None:
        with self._lock:
            table = self.table.copy()
            for name, column in found.items():
                table.loc[found.index, name] = column.astype(str if name == "status" else float)
            # How far the probability lies on the wrong side of the threshold, from -1 to 1.
            cut = table["threshold"].fillna(0.5).clip(1e-9, 1 - 1e-9)
            above = table["probability"] - cut
            beyond = (above / (1 - cut)).where(above > 0, above / cut)
            self.table = table.assign(error=beyond * (1 - 2 * table["label"]))
