import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glaucolab._core.errors import UserError
from glaucolab.evaluation.folds import plan_folds
from glaucolab.evaluation.protocol import ValidationProtocol


@given(st.integers(0, 1000))
def test_no_group_is_on_both_sides_of_any_split(seed):
    random = np.random.default_rng(seed)
    groups, labels = random.integers(40, size=90), random.integers(2, size=90)
    plan = plan_folds(labels, groups, ValidationProtocol(folds=4), seed)
    assert sorted(np.concatenate([fold.test for fold in plan.folds])) == list(range(90))
    for fold in plan.folds:
        assert not set(groups[fold.test]) & set(groups[[*fold.train, *fold.tuning.rows]])
    for tuning in plan.tunings:
        for train, test in tuning.splits:
            assert not set(groups[tuning.rows[train]]) & set(groups[tuning.rows[test]])


def test_folds_are_stratified():
    labels = (np.arange(100) < 20).astype(int)
    plan = plan_folds(labels, np.arange(100) // 2, ValidationProtocol(), seed=0)
    assert [labels[fold.test].sum() for fold in plan.folds] == [4] * 5


def test_the_folds_of_very_many_groups_are_whole_even_and_seeded():
    random = np.random.default_rng(0)
    groups, labels = random.integers(20_000, size=40_000), (random.random(40_000) < 0.03) * 1
    plan, other = (plan_folds(labels, groups, ValidationProtocol(nested=False), s) for s in (0, 1))
    assert sorted(np.concatenate([fold.test for fold in plan.folds])) == list(range(40_000))
    for fold in plan.folds:
        assert not set(groups[fold.test]) & set(groups[fold.train])
        assert len(fold.test) == pytest.approx(8000, abs=20)
        assert labels[fold.test].sum() == pytest.approx(labels.sum() / 5, abs=3)
    assert np.isin(plan.folds[0].test, other.folds[0].test).mean() < 0.3


def test_the_papers_protocol_tunes_once_on_the_folds_that_report():
    plan = plan_folds(np.arange(20) % 2, np.arange(20), ValidationProtocol(nested=False), seed=0)
    (tuning,) = plan.tunings
    assert [test.tolist() for _, test in tuning.splits] == [f.test.tolist() for f in plan.folds]


def test_leaving_out_a_source_also_leaves_out_its_patients():
    groups, sources = np.arange(30), ["a"] * 15 + ["b"] * 15
    groups[29] = 0
    first, second = plan_folds(np.arange(30) % 2, groups, ValidationProtocol(), 0, sources).folds
    assert (first.name, first.train.tolist()) == ("a", list(range(15, 29)))
    assert (second.name, second.train.tolist()) == ("b", list(range(1, 15)))


def test_too_few_patients_in_a_class_is_said_with_the_key():
    labels = (np.arange(40) < 8).astype(int)
    with pytest.raises(UserError, match=r"validation.folds=5: only 2 with glaucoma"):
        plan_folds(labels, np.arange(40) // 4, ValidationProtocol(), seed=0)
