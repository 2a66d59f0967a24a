"""Polak-Ribiere conjugate gradients, one step at a time.

SciPy's `CG` is the same method. On a small network its bookkeeping costs more than the gradients.
"""

from collections.abc import Callable, Iterator

import numpy as np

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

_DECREASE, _CURVATURE = 1e-4, 0.4  # The strong Wolfe conditions, with SciPy's constants.
_FLAT = 1e-6
_MOST_TRIES = 20


def descend(objective: Objective, x: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Yield the start and each later point, with its value, until no step improves on it.

    `objective` returns a value and its gradient.
    """
    value, gradient = objective(x)
    yield x, value
    direction, gain = -gradient, float(np.linalg.norm(gradient)) / 2
    while np.abs(gradient).max() > _FLAT:
        if gradient @ direction >= 0:
            direction = -gradient
        slope = float(gradient @ direction)
        # The first try expects to gain as much as the last step did.
        found = _line_search(objective, x, value, direction, slope, -2 * gain / slope)
        if found is None:
            return
        gain, previous = value - found[1], gradient
        x, value, gradient = found
        yield x, value
        beta = max(0.0, gradient @ (gradient - previous) / (previous @ previous))
        direction = beta * direction - gradient


def _line_search(
    objective: Objective,
    start: np.ndarray,
    start_value: float,
    direction: np.ndarray,
    start_slope: float,
    length: float,
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """Bracket the minimum along a direction, and close in on it by secants of the slope."""
    short, short_slope, long, long_slope = 0.0, start_slope, np.inf, 0.0
    for _ in range(_MOST_TRIES):
        x = start + length * direction
        value, gradient = objective(x)
        slope = float(gradient @ direction)
        is_lower = value < start_value + _DECREASE * length * start_slope
        if is_lower and abs(slope) <= -_CURVATURE * start_slope:
            return x, value, gradient
        if is_lower and slope < 0:
            short, short_slope = length, slope
        else:
            long, long_slope = length, slope
        if long == np.inf:
            length *= 3
        else:
            share = short_slope / (short_slope - long_slope) if long_slope > 0 else 0.5
            length = short + min(max(share, 0.1), 0.9) * (long - short)
    return None
