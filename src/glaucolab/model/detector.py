"""A trained model: encoded image files in, one row of answers for each out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from glaucolab.data.images import UnreadableImage, decode_image, is_grey
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.sighting import sight
from glaucolab.model.decision import Decision
from glaucolab.model.describer import Describer, batches
from glaucolab.model.glaucolab_loader import COLUMNS
from glaucolab.model.novelty import Novelty
from glaucolab.parallel import one_thread_each, parallel_map

OK = "ok"
UNREADABLE = "unreadable"
FRAMES_AT_ONCE = 256

Row = dict[str, Any]


@dataclass(frozen=True)
class Detector:
    describer: Describer
    classifier: Any
    decision: Decision
    novelty: Novelty
    expects_colour: bool

    def predict(self, files: Sequence[bytes]) -> pd.DataFrame:
        """A row for each file. `status` is "ok" or the reason not to rely on the row."""
        with one_thread_each():
            rows = [row for part in batches(files, FRAMES_AT_ONCE) for row in self._answer(part)]
        return pd.DataFrame(rows, columns=list(COLUMNS)).assign(threshold=self.decision.threshold)

    def _answer(self, files: Sequence[bytes]) -> list[Row]:
        looks = parallel_map(self._look, files)
        if scored := [(row, frame) for row, frame in looks if frame]:
            rows, frames = zip(*scored, strict=True)
            features = np.vstack(parallel_map(self.describer.describe, batches(frames)))
            calls = self.decision.calls(self.classifier, features).to_dict("records")
            for row, call, is_far in zip(rows, calls, self.novelty.is_far(features), strict=True):
                row |= call
                if is_far and row["status"] == OK:
                    row["status"] = "far from the training data"
        return [row for row, _ in looks]

    def _look(self, file: bytes) -> tuple[Row, Frame | None]:
        """What is known of an image before it is scored. One with no frame is not scored."""
        try:
            rgb = decode_image(file)
        except UnreadableImage as error:
            return {"status": f"{UNREADABLE}: {error}"}, None
        sighting = sight(rgb)
        if not sighting.is_fundus:
            return {"status": "not a fundus image"}, None
        frame = self.describer.framing.frame(rgb, sighting=sighting)
        if not sighting.disc_found:
            return {"status": "no optic disc found"}, frame
        status = "grey, but trained on colour" if self.expects_colour and is_grey(rgb) else OK
        disc = {f"disc_{key}": round(value, 1) for key, value in asdict(sighting.disc).items()}
        return {"status": status, **disc}, frame
