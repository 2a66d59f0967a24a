import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from glaucolab.model.decision import Decision


class Scores:
    """A classifier whose one feature is its score."""

    def decision_function(self, X):
        return X


def calls(scores, labels, rule="balanced", target=0.9):
    return Decision.fit(scores, labels, rule, target, calibrate=True).calls(Scores(), scores)


def test_calibration_recovers_the_true_probabilities():
    random = np.random.default_rng(0)
    odds = random.normal(-1, 2, 20_000)
    labels = (random.random(20_000) < expit(odds)).astype(int)
    np.testing.assert_allclose(calls(7 * odds + 30, labels)["probability"], expit(odds), atol=0.02)


def test_a_rare_class_is_still_called():
    labels = (np.arange(2000) < 60).astype(int)
    called = calls(np.random.default_rng(0).normal(labels * 1.5), labels)["prediction"]
    assert called[labels == 1].mean() > 0.65
    assert called[labels == 0].mean() < 0.35


@given(st.integers(0, 1000), st.floats(0.5, 1))
def test_a_target_is_met_on_the_training_scores_and_no_more(seed, target):
    labels = np.arange(100) % 2
    scores = np.random.default_rng(seed).normal(labels)
    sensitivity = calls(scores, labels, "sensitivity", target)["prediction"][labels == 1].mean()
    specificity = 1 - calls(scores, labels, "specificity", target)["prediction"][labels == 0].mean()
    for reached in (sensitivity, specificity):
        assert target - 1e-9 <= reached <= target + 1 / 50


@pytest.mark.parametrize("direction", [1, -1, 0])
def test_calibration_keeps_the_ranking_even_of_separable_useless_or_constant_scores(direction):
    scores = direction * np.arange(20.0)
    probability = calls(scores, (np.arange(20) >= 10).astype(int))["probability"]
    assert probability.between(0, 1, inclusive="neither").all()
    assert (np.sign(np.diff(probability)) == direction).all()
