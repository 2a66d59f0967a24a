import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from glaucolab.classifiers import Logistic


@pytest.mark.parametrize("columns", [8, 300])
@pytest.mark.parametrize("C", [1e-4, 0.1, 100])
@pytest.mark.parametrize("balanced", [True, False])
def test_it_agrees_with_scikit_learn(make_rows, columns, C, balanced):
    X, y = make_rows(columns=columns)
    rows = StandardScaler().fit_transform(X.astype(float))
    weight = "balanced" if balanced else None
    reference = LogisticRegression(C=C, class_weight=weight, solver="newton-cholesky", tol=1e-12)
    reference.fit(rows, y)
    fitted = Logistic(C, balanced).fit(X, y)
    np.testing.assert_allclose(fitted.coef_, reference.coef_, atol=1e-3)
    np.testing.assert_allclose(fitted.predict_proba(X), reference.predict_proba(rows), atol=5e-3)


@pytest.mark.parametrize("columns", [8, 300])
def test_next_to_no_penalty_on_separable_rows_is_stable(make_rows, columns):
    X, y = make_rows(columns=columns, gap=8)
    X[:, 3:6] = X[:, :3]
    assert Logistic(C=1e9).fit(X, y).score(X, y) == 1
