import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from glaucolab.classifiers import RbfSvm


@pytest.mark.parametrize("balanced", [True, False])
@pytest.mark.parametrize(("C", "gamma"), [(1, "scale"), (100, 0.001), (10, 0.1), (1000, 2.0)])
def test_it_agrees_with_libsvm(make_rows, C, gamma, balanced):
    X, y = make_rows(rows=200)
    X[:, -1] = 3  # A constant column, and below, a repeated row.
    X[1] = X[0]
    rows = StandardScaler().fit(X[:150].astype(float)).transform(X.astype(float))
    reference = SVC(C=C, gamma=gamma, class_weight="balanced" if balanced else None, tol=1e-6)
    expected = reference.fit(rows[:150], y[:150]).decision_function(rows)
    scores = RbfSvm(C, gamma, balanced).fit(X[:150], y[:150]).decision_function(X)
    np.testing.assert_allclose(scores, expected, atol=0.01)


@pytest.mark.parametrize("rows", range(90, 100))
def test_a_strong_penalty_does_not_give_every_row_to_one_class(make_rows, rows):
    X, y = make_rows(rows=rows, share=0.3)
    assert RbfSvm(C=0.1, gamma=1e-4).fit(X, y).score(X, y) > 0.75
