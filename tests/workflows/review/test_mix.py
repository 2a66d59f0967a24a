import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from glaucolab.workflows.review.mix import BLOCK, mixed


def answers(seed, count):
    """A model that misses much glaucoma and raises few false alarms."""
    rng = np.random.default_rng(seed)
    label = rng.integers(2, size=count)
    error = rng.normal(np.where(label, -0.5, -1.5))
    return pd.DataFrame({"label": label, "prediction": label ^ (error > 0), "error": error})


@settings(max_examples=6)
@given(st.integers(0, 999), st.integers(400, 600))
def test_every_block_and_label_holds_as_many_right_answers_as_errors(seed, count):
    table = answers(seed, count)
    mix = table.loc[mixed(table)]
    assert mix.index.is_unique
    assert set(table["error"].nlargest(BLOCK // 2).index) < set(mix.index[:BLOCK])
    assert (mix["error"] > 0).sum() == (table["error"] > 0).sum()
    shares = (mix["error"] > 0).groupby([np.arange(len(mix)) // BLOCK, mix["label"]]).mean()
    assert set(shares) == {0.5}


def test_a_place_within_a_block_tells_nothing():
    table = answers(0, 10_000)
    is_wrong = table.loc[mixed(table), "error"] > 0
    places = np.arange(len(is_wrong))
    for hint in places % BLOCK, places % 2, is_wrong.index:
        assert abs(roc_auc_score(is_wrong, hint) - 0.5) < 0.03


def test_a_model_without_errors_still_gives_a_block():
    table = answers(0, 100)
    assert len(mixed(table.assign(prediction=table["label"]))) == BLOCK
    assert mixed(table.assign(prediction=np.nan)).empty
