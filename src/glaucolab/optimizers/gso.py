"""The group search optimizer of He, Wu and Saunders (2009), which minimises over the unit cube."""

from collections.abc import Generator

import numpy as np

# A part of a search: it yields batches of points, and is sent their values.
Moves = Generator[np.ndarray, np.ndarray, None]

PAPER_MEMBERS = 48
_SCROUNGING = 0.8


def members_for(trials: int) -> int:
    """A group that leaves a budget enough rounds. Large budgets get the paper's 48 members."""
    return int(np.clip(round(1.2 * trials**0.5), 4, PAPER_MEMBERS))


def direction(angles: np.ndarray) -> np.ndarray:
    """Unit vectors (..., n) from head angles (..., n - 1).

    d_1 = prod cos a_q, d_j = sin a_(j-1) prod_(q >= j) cos a_q, and d_n = sin a_(n-1). With no
    angles this is [1]; signed distances then cover both ways along the line.
    """
    ones = np.ones((*angles.shape[:-1], 1))
    cosines = np.concatenate([np.cos(angles), ones], axis=-1)
    return (
        np.concatenate([ones, np.sin(angles)], axis=-1) * cosines[..., ::-1].cumprod(-1)[..., ::-1]
    )


def keep_inside(moved: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Undo only the coordinates that left the cube. Undoing whole moves cripples the search."""
    return np.where((moved >= 0) & (moved <= 1), moved, origin)


class GroupSearch:
    """Call `ask` for a batch of points and `tell` with their values, in turn.

    The best member, the producer, scans ahead. Most others scrounge, moving towards it, and the
    rest range at random. A value of NaN counts as the worst.
    """

    def __init__(self, dimensions: int, members: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.points = np.empty((0, dimensions))
        self.values = np.empty(0)
        self._members = members
        self._angles = np.full((members, dimensions - 1), np.pi / 4)
        self._patience = round((dimensions + 1) ** 0.5)  # The paper's a.
        self._widest_scan = np.pi / self._patience**2  # theta_max
        self._widest_turn = self._widest_scan / 2  # alpha_max
        self._reach = dimensions**0.5  # l_max
        self._failures = np.zeros(members, int)
        self._angles_before_failing = self._angles.copy()
        self._moves = self._run()
        self._batch: np.ndarray | None = None

    def start_from(self, points: np.ndarray, values: np.ndarray) -> None:
        """Before the first `ask`: take the best of these evaluated points as members."""
        best = np.argsort(values, kind="stable")[: self._members]
        self.points, self.values = points[best], values[best]

    def ask(self) -> np.ndarray:
        """The points (batch, dimensions) whose values are needed next."""
        if self._batch is None:
            self._batch = next(self._moves)
        return self._batch

    def tell(self, values: np.ndarray) -> None:
        self._batch = self._moves.send(np.where(np.isnan(values), np.inf, values))

    def _run(self) -> Moves:
        if missing := self._members - len(self.points):
            newcomers = self._random_points(missing)
            self.values = np.concatenate([self.values, (yield newcomers)])
            self.points = np.concatenate([self.points, newcomers])
        while True:
            yield from self._round()

    def _round(self) -> Moves:
        producer = int(self.values.argmin())
        yield from self._produce(producer)
        yield from self._follow(producer)

    def _produce(self, producer: int) -> Moves:
        """Scan ahead and to both sides. Move if that finds better, and otherwise turn."""
        angles = self._angles[producer]
        if self._failures[producer] == 0:
            self._angles_before_failing[producer] = angles
        sweep = self.rng.random(len(angles)) * self._widest_scan / 2
        scans = self._stride(
            self.points[producer], angles + np.outer([0, 1, -1], sweep), self._reach
        )
        values = yield scans
        if values.min() < self.values[producer]:
            self.points[producer], self.values[producer] = scans[values.argmin()], values.min()
            self._failures[producer] = 0
            return
        self._angles[producer] += self.rng.random(len(angles)) * self._widest_turn
        self._failures[producer] += 1
        if self._failures[producer] == self._patience:
            self._angles[producer] = self._angles_before_failing[producer]
            self._failures[producer] = 0

    def _follow(self, producer: int) -> Moves:
        """Every other member turns, and then scrounges or ranges."""
        others = np.delete(np.arange(self._members), producer)
        self._angles[others] += self.rng.random(self._angles[others].shape) * self._widest_turn
        origins = self.points[others]
        moved = origins + self.rng.random(origins.shape) * (self.points[producer] - origins)
        for ranger in np.flatnonzero(self.rng.random(len(others)) >= _SCROUNGING):
            angles = self._angles[others[ranger]]
            moved[ranger] = self._stride(origins[ranger], angles, self._patience * self._reach)
        self.values[others] = yield moved
        self.points[others] = moved

    def _stride(self, origin: np.ndarray, angles: np.ndarray, reach: float) -> np.ndarray:
        """Go one normally distributed distance along each heading.

        A move that the bounds undo wholly would waste an evaluation, and in few dimensions most
        are. Unlike the paper, this draws the distance again.
        """
        steps = reach * direction(angles)
        for _ in range(100):
            moved = keep_inside(origin + self.rng.standard_normal() * steps, origin)
            if (moved != origin).any(axis=-1).all():
                break
        return moved

    def _random_points(self, count: int) -> np.ndarray:
        return self.rng.random((count, self.points.shape[1]))
