import numpy as np
import pytest
from sklearn.datasets import make_circles

from glaucolab._core.errors import UserError
from glaucolab._core.ranking import auc
from glaucolab.classifiers import Committee, RbfSvm, centres
from glaucolab.classifiers.scores import held_out_scores

KINDS = pytest.mark.parametrize("kind", [RbfSvm, Committee])


def scores(model, X, y):
    return model.fit(X, y).decision_function(X)


def test_with_every_row_a_centre_the_committee_is_the_exact_one(make_rows, monkeypatch):
    X, y = make_rows(share=0.2)
    exact = scores(Committee(blocks=[5, 3]), X, y)
    monkeypatch.setattr(centres, "ROWS_AT_A_TIME", 32)
    assert scores(Committee(blocks=[5, 3], centres=90), X, y) == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize(("C", "gamma"), [(1, "scale"), (10, 0.001)])
def test_with_every_row_a_centre_the_svm_is_near_the_exact_one(make_rows, C, gamma):
    X, y = make_rows(rows=300, share=0.2)
    exact, near = (scores(RbfSvm(C, gamma, centres=count), X, y) for count in (None, 300))
    assert abs(near - exact).mean() < 0.1 * exact.std()


@KINDS
def test_past_the_limit_only_centres_are_kept_and_a_ring_is_still_learnt(kind, monkeypatch):
    monkeypatch.setattr(kind, "most_exact", 399)
    monkeypatch.setattr(centres, "CENTRES", 20)
    X, y = make_circles(800, noise=0.1, factor=0.5, random_state=0)
    model = kind().fit(X[:400], y[:400])
    assert len(model.support_vectors_ if kind is RbfSvm else model.members_[0][3]) == 20
    assert auc(y[400:], fitted := model.decision_function(X[400:])) > 0.98
    (searched,) = held_out_scores(kind(), [{}], X, y, [(np.arange(400), np.arange(400, 800))])
    assert searched[400:].tolist() == fitted.tolist()


@KINDS
def test_only_a_set_past_the_limit_is_given_centres(kind):
    assert kind().changes_for(kind.most_exact + 1) == {"centres": 1000}
    assert kind().changes_for(kind.most_exact) == {}
    assert kind(centres=50).changes_for(kind.most_exact + 1) == {}


@KINDS
def test_too_many_centres_are_refused(kind):
    with pytest.raises(UserError, match="centres"):
        kind(centres=10**6).check_parameters()
