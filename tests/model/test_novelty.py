import numpy as np
import pytest
import skops.io

from glaucolab.model.novelty import Novelty


def features(rows, columns, seed=0):
    """Correlated columns on very different scales, as descriptors give."""
    shape, rng = np.random.default_rng(columns), np.random.default_rng(seed)
    signal = rng.normal(size=(rows, 4)) @ shape.normal(size=(4, columns))
    return (signal + rng.normal(size=(rows, columns))) * shape.lognormal(size=columns)


@pytest.mark.parametrize(("rows", "columns"), [(20, 5), (20, 2000), (400, 300), (2000, 40)])
def test_about_one_good_image_in_a_hundred_is_flagged(rows, columns):
    fresh = features(500, columns, seed=999)
    seeds = range(max(2, 1200 // rows))  # A small set's cutoff varies much from draw to draw.
    fitted = [Novelty().fit(features(rows, columns, seed), np.arange(rows)) for seed in seeds]
    assert 0.001 < np.mean([novelty.is_far(fresh) for novelty in fitted]) < 0.03


@pytest.mark.parametrize("columns", [5, 300, 5000])
def test_shifted_features_are_flagged(columns):
    known = features(200, columns)
    shifted = features(100, columns, seed=1) + 4 * known.std(axis=0)
    assert Novelty().fit(known, np.arange(200)).is_far(shifted).mean() > 0.9


def test_repeats_of_one_eye_do_not_tighten_the_cutoff():
    known, fresh = np.repeat(features(150, 50), 4, axis=0), features(500, 50, seed=1)
    assert Novelty().fit(known, np.arange(600) // 4).is_far(fresh).mean() < 0.04
    assert Novelty().fit(known, np.arange(600)).is_far(fresh).mean() > 0.5


@pytest.mark.filterwarnings("error")
def test_constant_features_and_nan():
    novelty = Novelty().fit(np.ones((30, 6)), np.arange(30))
    assert novelty.is_far([[1] * 6, [2] * 6, [np.nan] * 6]).tolist() == [False, True, True]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [20, 300])
def test_one_group_gives_no_ground_for_a_flag(rows):
    novelty = Novelty().fit(features(rows, 6), np.zeros(rows))
    assert not novelty.is_far(features(50, 6, seed=1)).any()


def test_round_trip_through_skops():
    novelty, fresh = Novelty().fit(features(50, 200), np.arange(50)), 1.5 * features(99, 200, 1)
    loaded = skops.io.loads(skops.io.dumps(novelty), trusted=[Novelty])
    assert 0 < loaded.is_far(fresh).sum() < 99
    assert np.array_equal(loaded.is_far(fresh), novelty.is_far(fresh))
