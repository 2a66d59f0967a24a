"""How faithful a run's heat maps are: `python -m benchmarks.evidence RUN_ID`."""

import argparse

import numpy as np
import pandas as pd

from glaucolab._core.parallel import one_thread_each
from glaucolab.data.images import read_image
from glaucolab.evaluation.evidence import evidence_for
from glaucolab.imaging.examination import examine
from glaucolab.model.storage.runtime.correction import to_log_odds
from glaucolab.workflows.review.opening import material_for

EACH_LABEL = 10  # images, drawn at random


@one_thread_each()
def report(run_id: str) -> None:
    material, rows = material_for(run_id), []
    labels = pd.Series([eye.label for eye in material.eyes])
    for row in labels.groupby(labels).sample(EACH_LABEL, random_state=0).index:
        eye = material.eyes[row]
        score, basis = material.answerer.scorer(eye)
        found = evidence_for(examine(read_image(eye.path)), score)
        odds = to_log_odds(np.array([found.probability, found.without_marked, found.without_rest]))
        rows.append(
            {
                "images explained by their own fold's model": basis.startswith("This explains"),
                "faithful maps": found.is_faithful,
                "regions hidden": len(found.effects) + len(found.unanswered),
                "regions without which there was no answer": len(found.unanswered),
                "regions marked": len(found.marked),
                "move in log odds, without the marked": abs(odds[1] - odds[0]),
                "move in log odds, without the rest": abs(odds[2] - odds[0]),
            }
        )
    print(f"{len(rows)} images\n{pd.DataFrame(rows).agg(['sum', 'median']).T.round(1)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_id")
    report(parser.parse_args().run_id)
