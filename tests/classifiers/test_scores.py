import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from glaucolab.classifiers.scores import decision_scores, held_out_scores


def test_any_scikit_learn_classifier_is_scored_out_of_fold(make_rows):
    X, y = make_rows()
    splits = list(StratifiedKFold(3).split(X, y))
    scores = held_out_scores(RidgeClassifier(), [{"alpha": 1}, {"alpha": 50}], X, y, splits)
    for alpha, row in zip((1, 50), scores, strict=True):
        model = RidgeClassifier(alpha=alpha)
        expected = cross_val_predict(model, X, y, cv=splits, method="decision_function")
        np.testing.assert_allclose(row, expected)


def test_a_row_that_is_never_held_out_has_no_score(make_rows):
    X, y = make_rows()
    scores = held_out_scores(RidgeClassifier(), [{}], X, y, [(np.arange(60), np.arange(60, 90))])
    assert np.isnan(scores[0]).tolist() == [True] * 60 + [False] * 30


def test_probabilities_become_finite_logits(make_rows):
    X, y = make_rows()
    fitted = KNeighborsClassifier(3).fit(X, y)
    probabilities, scores = fitted.predict_proba(X)[:, 1], decision_scores(fitted, X)
    assert {0, 1} <= set(probabilities)
    assert np.isfinite(scores).all()
    assert expit(scores) == pytest.approx(probabilities, abs=1e-5)
