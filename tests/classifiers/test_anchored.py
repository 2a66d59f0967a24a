"""A score that is already good, corrected as far as the images warrant."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from glaucolab._core.errors import UserError
from glaucolab.classifiers import Anchored, Logistic

ANCHOR = 5


def rows(count, seed, anchor_gap=2.5, other_gap=0.0):
    """Noise, but for true log odds in one column, and whatever the first three columns add."""
    random, y = np.random.default_rng(seed), np.arange(count) % 2
    X = random.normal(size=(count, 100))
    X[:, :3] += other_gap * y[:, None]
    X[:, ANCHOR] = anchor_gap * (X[:, ANCHOR] + anchor_gap * (y - 0.5))
    return X, y


def auc_of(model, X, y):
    return roc_auc_score(y, model.decision_function(X))


@given(seed=st.integers(0, 10**6), count=st.integers(6, 40))
def test_few_images_leave_the_anchors_ranking(seed, count):
    X, y = rows(1000, seed + 1)
    model = Anchored(anchor=ANCHOR).fit(*rows(count, seed))
    assert auc_of(model, X, y) > roc_auc_score(y, X[:, ANCHOR]) - 0.015


def test_an_ordinary_ridge_loses_it():
    few, many = rows(10, 0), rows(1000, 1)
    anchored, plain = (auc_of(m.fit(*few), *many) for m in (Anchored(anchor=ANCHOR), Logistic()))
    assert anchored > plain + 0.1


def test_a_feature_that_hardly_varied_in_training_cannot_outvote_the_anchor():
    """A network's unit may be all but silent on a few images, and then fire on the next."""
    (X, y), (X_test, y_test) = rows(10, 0), rows(1000, 1)
    X[:, 0] *= 1e-4
    model = Anchored(anchor=ANCHOR).fit(X, y)
    assert auc_of(model, X_test, y_test) > roc_auc_score(y_test, X_test[:, ANCHOR]) - 0.015


def test_many_images_overrule_an_anchor_that_is_wrong():
    (X, y), (X_test, y_test) = (rows(1500, seed, 1.0, 1.5) for seed in (0, 1))
    X[:, ANCHOR] *= -1
    X_test[:, ANCHOR] *= -1
    assert auc_of(Anchored(anchor=ANCHOR).fit(X, y), X_test, y_test) > 0.9


def test_an_anchor_that_is_offset_at_a_new_site_is_moved_back():
    (X, y), (X_test, y_test) = rows(40, 0), rows(1000, 1)
    X[:, ANCHOR] += 9
    X_test[:, ANCHOR] += 9
    assert Anchored(anchor=ANCHOR).fit(X, y).score(X_test, y_test) > 0.85


def test_without_freedom_only_the_intercept_is_fitted():
    X, y = rows(60, 0, other_gap=2)
    scores = Anchored(freedom=1e-4, anchor=ANCHOR).fit(X, y).decision_function(X)
    assert np.ptp(scores - X[:, ANCHOR]) < 1e-4


def test_without_an_anchor_it_is_scikit_learns_ridge():
    X, y = rows(90, 0, other_gap=1)
    y[:20] = 0
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    stock = LogisticRegression(C=3**2 / 100, class_weight="balanced", tol=1e-8).fit(standard, y)
    ours = Anchored(freedom=3).fit(X, y).decision_function(X)
    np.testing.assert_allclose(ours, stock.decision_function(standard), atol=2e-3)


def test_an_anchor_beyond_the_columns_is_refused():
    with pytest.raises(UserError, match=r"anchor.*99"):
        Anchored(anchor=100).fit(*rows(10, 0))
