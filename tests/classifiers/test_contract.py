"""What every classifier promises."""

import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
import skops.io
from hydra.utils import instantiate
from omegaconf import OmegaConf
from sklearn.base import clone
from sklearn.metrics import recall_score
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from glaucolab._core.errors import UserError
from glaucolab.classifiers import (
    Anchored,
    Committee,
    Logistic,
    Network,
    RandomForest,
    RbfSvm,
    XgBoost,
)
from glaucolab.classifiers.scores import held_out_scores

CONFIGS = {
    path.name: OmegaConf.create(path.read_text())
    for path in (files("glaucolab.conf") / "classifier").iterdir()
    if path.name.endswith(".yaml")
}


@pytest.fixture(params=sorted(CONFIGS))
def config(request):
    return CONFIGS[request.param]


@pytest.fixture
def classifier(config):
    model = instantiate(config.model)
    return model.set_params(n_estimators=20) if isinstance(model, RandomForest) else model


@parametrize_with_checks(
    [
        Anchored(),
        Committee(),
        Logistic(),
        Network(),
        RandomForest(n_estimators=5),
        RbfSvm(),
        XgBoost(n_estimators=10),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_config_states_the_defaults_of_the_class(config):
    model = instantiate(config.model)
    assert model.get_params() == type(model)().get_params()


@pytest.mark.parametrize("columns", [8, 80])
def test_scoring_the_grid_at_once_equals_fitting_each(config, classifier, make_rows, columns):
    X, y = make_rows(columns=columns)
    grid = list(ParameterGrid({name: list(axis.grid) for name, axis in config.space.items()}))
    candidates = [*reversed(grid), {"balanced": False}, {}]
    train, test = next(StratifiedKFold(3).split(X, y))
    fitted = [clone(classifier).set_params(**c).fit(X[train], y[train]) for c in candidates]
    expected = [model.decision_function(X[test]) for model in fitted]
    scores = held_out_scores(classifier, candidates, X, y, [(train, test)])
    np.testing.assert_allclose(scores[:, test], expected, atol=1e-3)
    assert vars(classifier) == classifier.get_params()


def test_held_out_rows_have_no_influence_on_each_other(classifier, make_rows):
    X, y = make_rows(columns=80)
    split = [(np.arange(60), np.arange(60, 90))]
    before = held_out_scores(classifier, [{}], X, y, split)
    X[70:] *= 100
    y[60:] = 1 - y[60:]
    after = held_out_scores(classifier, [{}], X, y, split)
    np.testing.assert_array_equal(after[:, 60:70], before[:, 60:70])


def test_a_rare_class_is_still_found(classifier, make_rows):
    X, y = make_rows(rows=400, share=0.05)
    X_test, y_test = make_rows(rows=400, share=0.5, seed=1)
    predictions = classifier.fit(X, y).predict(X_test)
    assert recall_score(y_test, predictions, average=None).min() > 0.5


def test_flat_features_and_tiny_sets_give_finite_scores(classifier):
    for X in (np.full((4, 70), 0.1), np.eye(4)):
        assert np.isfinite(classifier.fit(X, [0, 0, 0, 1]).decision_function(X + 1)).all()


def test_skops_needs_to_trust_only_the_class_itself(classifier, make_rows):
    X, y = make_rows()
    name = f"{type(classifier).__module__}.{type(classifier).__name__}"
    loaded = skops.io.loads(skops.io.dumps(classifier.fit(X, y)), trusted=[name])
    np.testing.assert_array_equal(loaded.decision_function(X), classifier.decision_function(X))


def test_unusable_rows_are_refused(classifier, make_rows):
    X, y = make_rows()
    with pytest.raises(UserError, match="1 class"):
        classifier.score_candidates([{}], X, 0 * y, X)
    with pytest.raises(UserError, match="NaN"):
        classifier.score_candidates([{}], X, y, X * np.nan)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Anchored, "freedom", 0),
        (Anchored, "anchor", -1),
        (RbfSvm, "C", 0),
        (RbfSvm, "gamma", "auto"),
        (Logistic, "C", np.inf),
        (Network, "hidden_units", 2.5),
        (Network, "validation_fraction", 1),
        (XgBoost, "max_features", 0),
        (XgBoost, "subsample", 1.5),
        (XgBoost, "max_bin", 1),
        (RandomForest, "n_estimators", -1),
        (RandomForest, "max_features", "half"),
    ],
)
def test_a_bad_parameter_is_named(make_rows, kind, name, value):
    X, y = make_rows()
    with pytest.raises(UserError, match=name):
        kind(**{name: value}).fit(X, y)
    with pytest.raises(UserError, match=name):
        kind().score_candidates([{name: value}], X, y, X)


def test_one_classifier_does_not_import_the_others_libraries():
    code = (
        "import sys; from glaucolab.classifiers import Network, RbfSvm;"
        "print({'xgboost', 'sklearn.ensemble'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
