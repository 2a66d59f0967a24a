from itertools import islice

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize, rosen, rosen_der

from glaucolab.classifiers import Network
from glaucolab.classifiers.conjugate import descend
from glaucolab.classifiers.network import LogLoss


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    loss = LogLoss(rng.normal(size=(20, 4)), rng.integers(2, size=20), rng.uniform(0.5, 2, 20))
    weights = rng.normal(size=3 * 4 + 3 + 1)
    value, gradient = loss.with_gradient(weights)
    assert value == loss.value(weights)
    np.testing.assert_allclose(gradient, approx_fprime(weights, loss.value), atol=1e-6)


def test_conjugate_gradients_cross_rosenbrocks_valley_about_as_fast_as_scipys():
    start = np.array([-1.2, 1, -0.5, 0.8])
    reference = minimize(rosen, start, jac=rosen_der, method="CG")
    steps = islice(descend(lambda x: (rosen(x), rosen_der(x)), start), 2 * reference.nit)
    points, values = zip(*steps, strict=True)
    assert (np.diff(values) < 0).all()
    np.testing.assert_allclose(points[-1], reference.x, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_it_learns_what_no_line_can_separate(seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (600, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert Network(random_state=seed).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


def test_it_stops_early_and_keeps_the_best_epochs_weights(make_rows):
    X, y = make_rows(rows=200, gap=1)
    fitted = Network().fit(X, y)
    assert fitted.best_epoch_ == fitted.validation_curve_.argmin() > 0
    assert len(fitted.training_curve_) == len(fitted.validation_curve_) == fitted.best_epoch_ + 7
    cut_short = Network(max_epochs=fitted.best_epoch_).fit(X, y)
    assert len(cut_short.training_curve_) == fitted.best_epoch_ + 1
    np.testing.assert_array_equal(cut_short.weights_, fitted.weights_)
