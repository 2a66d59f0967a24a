import numpy as np
from sklearn.ensemble import RandomForestClassifier

from glaucolab.classifiers import RandomForest


def test_the_flat_trees_vote_as_scikit_learns_do(make_rows):
    X, y = make_rows(rows=200)
    settings = {"n_estimators": 15, "min_samples_leaf": 2, "random_state": 3}
    reference = RandomForestClassifier(**settings, class_weight="balanced").fit(X[:100], y[:100])
    probabilities = RandomForest(**settings).fit(X[:100], y[:100]).predict_proba(X)
    np.testing.assert_allclose(probabilities, (15 * reference.predict_proba(X) + 0.5) / 16)
