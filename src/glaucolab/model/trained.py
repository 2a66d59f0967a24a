"""A trained model: encoded image files in, one row of answers for each out."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from glaucolab._core.parallel import batches, one_thread_each, parallel_map
from glaucolab.classifiers.scores import decision_scores
from glaucolab.data.covariates import MEASURED_CDR, Values
from glaucolab.data.images import UnreadableImage, decode_image, is_grey
from glaucolab.imaging.appearance import camera_traits
from glaucolab.imaging.examination import DOUBTFUL, NOT_FUNDUS, Examination, examine
from glaucolab.imaging.frame import Frame
from glaucolab.model.combiner import Combiner
from glaucolab.model.decision import Decision
from glaucolab.model.describer import BATCH, Describer
from glaucolab.model.novelty import Novelty
from glaucolab.model.storage.runtime.answers import (
    ANSWERED,
    COLUMNS,
    FAR,
    GREY,
    OK,
    SEEN,
    UNREADABLE,
)

FRAMES_AT_ONCE = 256


def examine_file(file: bytes) -> Examination:
    return examine(decode_image(file))


@dataclass(frozen=True)
class Findings:
    """All that an answer needs to know of an image besides its features. `of` needs no model."""

    problem: str | None
    columns: dict[str, Any]  # those of the answer that describe the eye
    traits: Sequence[float] = ()
    is_grey: bool = False
    is_odd: bool = False
    has_doubtful_outline: bool = False
    is_seen: bool = False  # by the descriptor's network, in its own training

    @classmethod
    def of(cls, seen: Examination) -> Self:
        disc = asdict(seen.disc) if seen.disc else {}
        columns: dict[str, Any] = {f"disc_{key}": round(value, 1) for key, value in disc.items()}
        columns["eye"] = seen.eye
        if seen.quality is not None:
            columns["quality"] = round(seen.quality, 3)
        if seen.measurements:
            columns["vertical_cdr"] = round(seen.measurements.vertical_cdr, 3)
        is_doubtful = not seen.problem and seen.anatomy.outline.is_doubtful
        traits, grey = camera_traits(seen.photograph, seen.sighting.disc), is_grey(seen.photograph)
        return cls(seen.problem, columns, traits, grey, seen.is_odd, is_doubtful)

    @property
    def covariates(self) -> Values:
        """Those that are measured, and come from no sheet."""
        return {MEASURED_CDR: self.columns.get("vertical_cdr")}


@dataclass(frozen=True)
class TrainedModel:
    describer: Describer
    classifier: Any
    decision: Decision
    novelty: Novelty  # of the features
    camera: Novelty  # of the photographs' traits, to which features may be blind
    expects_colour: bool
    combiner: Combiner | None = None  # if it has covariates

    def predict(
        self,
        files: Sequence[bytes],
        with_features: bool = False,
        covariates: Sequence[Values] = (),
        examined: Callable[[bytes], Examination] = examine_file,
    ) -> pd.DataFrame:
        """A row for each file. Guesses are still in it: `Model` withholds them."""
        findings: list[Findings] = []
        features: list[np.ndarray | None] = []
        with one_thread_each():
            for part in batches(files, FRAMES_AT_ONCE):
                found, frames = zip(*parallel_map(partial(self._look, examined), part), strict=True)
                findings += found
                features += self._describe(frames)
            answers = self.answer(findings, features, covariates)
        return (
            answers.assign(features=pd.Series(features, dtype=object)) if with_features else answers
        )

    def answer(
        self,
        findings: Sequence[Findings],
        features: Sequence[np.ndarray | None],
        covariates: Sequence[Values] = (),
    ) -> pd.DataFrame:
        """A row for each image, which depends on no other. One without features is not scored."""
        rows = [{"eye": None, **found.columns} for found in findings]
        values, flags = self._read(findings, covariates)
        if scored := {row: own for row, own in enumerate(features) if own is not None}:
            table = np.array(list(scored.values()))
            scores = decision_scores(self.classifier, table)
            if self.combiner:
                scores = self.combiner.log_odds([values[row] for row in scored], scores)
            calls = self.decision.calls_for(scores)
            traits = np.array([findings[row].traits for row in scored])
            is_unfamiliar = self.novelty.is_unfamiliar(table) | self.camera.is_unfamiliar(traits)
            calls["unfamiliar"] = is_unfamiliar.astype(int)
            for row, call in zip(scored, calls.to_dict("records"), strict=True):
                rows[row] |= call
        for found, answer, flag in zip(findings, rows, flags, strict=True):
            status = self._status(found, bool(answer.get("unfamiliar")))
            status = flag if flag and status in (OK, FAR) else status
            answer["status"] = SEEN if found.is_seen and status in ANSWERED else status
        return pd.DataFrame(rows, columns=list(COLUMNS)).assign(threshold=self.decision.threshold)

    def _read(
        self, findings: Sequence[Findings], covariates: Sequence[Values]
    ) -> tuple[list[Values], list[str | None]]:
        """Each image's covariates, and the status that they call for."""
        if not self.combiner:
            return [], [None] * len(findings)
        pairs = zip(findings, covariates or [{}] * len(findings), strict=True)
        read = [self.combiner.read({**cells, **found.covariates}) for found, cells in pairs]
        return [values for values, _ in read], [flag for _, flag in read]

    def _status(self, found: Findings, is_unfamiliar: bool) -> str:
        if found.problem:
            return found.problem
        if found.is_grey and self.expects_colour:
            return GREY
        names = [covariate.name for covariate in self.combiner.covariates] if self.combiner else []
        if found.has_doubtful_outline and (self.describer.uses_outline or MEASURED_CDR in names):
            return DOUBTFUL
        # Every photograph from another camera is unfamiliar, so that alone earns no flag.
        return FAR if is_unfamiliar and found.is_odd else OK

    def _look(
        self, examined: Callable[[bytes], Examination], file: bytes
    ) -> tuple[Findings, Frame | None]:
        try:
            seen = examined(file)
        except UnreadableImage as error:
            return Findings(f"{UNREADABLE}: {error}", {}), None
        if seen.problem == NOT_FUNDUS:
            return Findings.of(seen), None
        anatomy = seen.anatomy if self.describer.uses_outline else None
        frame = self.describer.frame(seen.photograph, None, seen.sighting, anatomy)
        is_seen = self.describer.descriptor.has_seen(seen.photograph, seen.sighting.disc)
        return replace(Findings.of(seen), is_seen=is_seen), frame

    def _describe(self, frames: Sequence[Frame | None]) -> list[np.ndarray | None]:
        parts = parallel_map(self.describer.describe, batches(list(filter(None, frames)), BATCH))
        rows = chain.from_iterable(parts)
        return [next(rows) if frame else None for frame in frames]
