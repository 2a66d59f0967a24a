import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.utils.class_weight import compute_sample_weight

from glaucolab._core.errors import UserError
from glaucolab.classifiers import Committee


def test_the_score_is_the_mean_of_scikit_learns_kernel_ridge_on_each_block(make_rows):
    X, y = make_rows()
    scores = []
    for block in np.split(scale(X.astype(float)), [3], axis=1):
        gram = rbf_kernel(block, gamma=0.5 / block.shape[1]) + 1
        member = KernelRidge(0.3, kernel="precomputed")
        member.fit(gram, 2 * y - 1, compute_sample_weight("balanced", y))
        scores.append(member.predict(gram))
    fitted = Committee(ridge=0.3, gamma=0.5, blocks=[3, 5]).fit(X, y)
    np.testing.assert_allclose(fitted.decision_function(X), np.mean(scores, axis=0), atol=1e-4)


def test_columns_that_were_constant_in_training_are_ignored(make_rows):
    X, y = make_rows()
    padded = Committee(blocks=[2, 9]).fit(np.pad(X, ((0, 0), (3, 0))), y)
    scores = padded.decision_function(np.pad(X, ((0, 0), (3, 0)), constant_values=50))
    np.testing.assert_allclose(scores, Committee().fit(X, y).decision_function(X), atol=1e-6)


def test_a_member_neither_learns_from_nor_votes_on_rows_that_lack_its_block(make_rows):
    X, y = make_rows()
    has = np.arange(len(y)) % 3 > 0
    X[~has, 3:] = 0
    disc = Committee().fit(X[:, :3], y).decision_function(X[:, :3])
    retina = Committee().fit(X[has, 3:], y[has]).decision_function(X[:, 3:])
    scores = Committee(blocks=[3, 5], optional=[False, True]).fit(X, y).decision_function(X)
    np.testing.assert_allclose(scores, np.where(has, (disc + retina) / 2, disc), atol=1e-6)


def test_a_block_that_few_rows_have_gets_no_member(make_rows):
    X, y = make_rows()
    X[8:, 3:] = 0
    scores = Committee(blocks=[3, 5], optional=[False, True]).fit(X, y).decision_function(X)
    np.testing.assert_allclose(scores, Committee().fit(X[:, :3], y).decision_function(X[:, :3]))


def test_a_shortcut_in_one_block_does_less_harm_when_it_fails():
    def clinic(seed, shortcut):
        rng, y = np.random.default_rng(seed), np.arange(300) % 2
        gaps = np.repeat([0.6, 0.6, 0.6, shortcut], 10)
        return rng.normal(size=(300, 40)) + gaps * (y[:, None] - 0.5), y

    (X, y), (X_new, y_new) = clinic(0, shortcut=4), clinic(1, shortcut=-0.5)
    early, late = (
        roc_auc_score(y_new, Committee(1, blocks=blocks).fit(X, y).decision_function(X_new))
        for blocks in (None, [10] * 4)
    )
    assert late > early + 0.2


@pytest.mark.parametrize("blocks", [[3, 3], [9, -1], []])
def test_blocks_must_cover_the_features(make_rows, blocks):
    with pytest.raises(UserError, match=r"add up to the 8 features|blocks is -1"):
        Committee(blocks=blocks).fit(*make_rows())
