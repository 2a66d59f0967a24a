import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import levy_stable

from glaucolab.optimizers.cuckoo import Cuckoo, CuckooGroupSearch, levy_steps
from glaucolab.optimizers.gso import PAPER_MEMBERS, GroupSearch, direction, keep_inside, members_for


def sphere(points):
    return ((200 * points - 100) ** 2).sum(axis=1)


def ackley(points):
    x = 64 * points - 32
    ripples = np.exp(np.cos(2 * np.pi * x).mean(axis=1))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) - ripples


def rastrigin(points):
    x = 10.24 * points - 5.12
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def plain(dimensions, members, seed):
    return GroupSearch(dimensions, members, np.random.default_rng(seed))


def hybrid(dimensions, members, seed, flights=1):
    cuckoo = Cuckoo(nests=0.25, abandoned=0.25, flights=flights, step=0.16)
    return CuckooGroupSearch(dimensions, members, np.random.default_rng(seed), cuckoo)


def lowest(search, function, evaluations):
    best = np.inf
    while evaluations > 0:
        values = function(search.ask())
        search.tell(values)
        best, evaluations = min(best, values[:evaluations].min()), evaluations - len(values)
    return best


def test_a_direction_worked_by_hand():
    a, b = 0.3, 1.1
    expected = [np.cos(a) * np.cos(b), np.sin(a) * np.cos(b), np.sin(b)]
    np.testing.assert_allclose(direction(np.array([a, b])), expected)


@given(st.lists(st.floats(-10, 10), max_size=8))
def test_directions_have_unit_length(angles):
    assert np.linalg.norm(direction(np.array(angles))) == pytest.approx(1)


def test_only_the_coordinate_that_leaves_goes_back():
    assert keep_inside(np.array([1.2, 0.9, -0.1]), np.full(3, 0.5)).tolist() == [0.5, 0.9, 0.5]


def test_the_group_grows_with_the_budget_up_to_the_papers():
    assert [members_for(trials) for trials in (1, 40, 200, 10**5)] == [4, 8, 17, 48]


@pytest.mark.parametrize("make", [plain, hybrid])
@given(dimensions=st.integers(1, 6), members=st.integers(3, 12), seed=st.integers(0, 99))
def test_it_stays_inside_and_never_loses_its_best_point(make, dimensions, members, seed):
    search, best = make(dimensions, members, seed), np.inf
    for _ in range(12):
        points = search.ask()
        assert ((points >= 0) & (points <= 1)).all()
        values = np.where(points[:, 0] > 0.8, np.nan, rastrigin(points))
        search.tell(values)
        best = np.nanmin([best, *values])
        assert search.values.min() == best


def test_a_scan_never_returns_to_the_producer():
    search = plain(2, 4, seed=0)
    search.start_from(np.full((4, 2), 0.5), np.zeros(4))
    for _ in range(30):
        assert (search.ask() != 0.5).any(axis=1).all()
        search.tell(np.ones(3))
        search.tell(np.ones(3))


def test_after_its_flights_the_best_nest_replaces_the_worst_members():
    search, sizes = hybrid(3, 16, seed=0, flights=2), []
    for _ in range(7):
        sizes.append(len(search.ask()))
        search.tell(sphere(search.ask()))
    assert sizes == [16, 3, 15, 4, 1, 4, 1]  # Start, scan, follow, then fly and rebuild twice.
    assert np.unique(search.points, axis=0, return_counts=True)[1].max() == 4
    np.testing.assert_allclose(search.values, sphere(search.points))


def test_flights_have_the_tail_of_a_levy_distribution():
    steps = levy_steps(np.random.default_rng(0), (400_000,))
    assert (steps > 10).mean() == pytest.approx(levy_stable.sf(10, alpha=1.5, beta=0), rel=0.1)


@pytest.mark.parametrize("make", [plain, hybrid])
@pytest.mark.parametrize(("dimensions", "budget"), [(2, 40), (10, 40), (2, 200), (10, 200)])
def test_it_beats_random_search_at_small_budgets(make, dimensions, budget):
    ratios = []
    for seed in range(30):
        rng = np.random.default_rng(1000 + seed)
        shift = rng.uniform(-0.4, 0.4, dimensions)  # An optimum in the middle would flatter.
        search = make(dimensions, members_for(budget), seed)
        found = lowest(search, lambda points, shift=shift: sphere(points - shift), budget)
        ratios.append(found / sphere(rng.random((budget, dimensions)) - shift).min())
    print(f"{np.median(ratios):.2g} of the value that random search finds")
    assert np.median(ratios) < 0.8


@pytest.mark.system
@pytest.mark.parametrize(
    ("function", "budget", "bound"),
    [(sphere, 150_000, 6e-7), (ackley, 150_000, 5e-4), (rastrigin, 250_000, 5)],
)
def test_the_classic_functions_in_thirty_dimensions(function, budget, bound):
    found = [lowest(plain(30, PAPER_MEMBERS, seed), function, budget) for seed in range(10, 17)]
    print(f"median {np.median(found):.2g}, from {min(found):.2g} to {max(found):.2g}")
    assert np.median(found) < bound
