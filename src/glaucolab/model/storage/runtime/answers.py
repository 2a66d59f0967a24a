"""The columns and statuses of the models that this release trains.

Each model's manifest takes a copy, so a change here leaves stored models as they are.
"""

from collections.abc import Collection

import pandas as pd

# Nullable types, so that an image that was not scored has null in the server's JSON, not NaN.
COLUMNS = {
    "probability": "Float64",
    "prediction": "Int64",
    "status": "object",
    "disc_x": "Float64",
    "disc_y": "Float64",
    "disc_radius": "Float64",
    "threshold": "Float64",
    "eye": "object",
    "quality": "Float64",
    "vertical_cdr": "Float64",
    "unfamiliar": "Int64",
}

# The values of `status`. These come with a probability and a prediction:
OK = "ok"
FAR = "far from the training data"
SEEN = "seen in training"
DEMO = "demo model: it knows nothing of real eyes"
INCOMPLETE = "a covariate is empty or unknown"  # only of a model that has covariates
ANSWERED = (OK, FAR, SEEN, DEMO, INCOMPLETE)
# These do not, and nor do the problems that `imaging.examination` finds:
GREY = "grey, but trained on colour"
NO_ROW = "no row in the sheet"
UNREADABLE = "unreadable"  # followed by a colon and the reason


def answered_statuses(has_covariates: bool) -> list[str]:
    """Those of `ANSWERED` that a model can give."""
    return [status for status in ANSWERED if has_covariates or status != INCOMPLETE]


def withhold_unreliable(
    answers: pd.DataFrame, answered: Collection[str] = ANSWERED
) -> pd.DataFrame:
    """Empty the probability and the prediction wherever the status says that they are guesses."""
    given = answers["status"].isin(answered)
    calls = "probability", "prediction"
    return answers.assign(**{n: answers[n].astype(COLUMNS[n]).where(given) for n in calls})
