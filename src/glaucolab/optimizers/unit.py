"""Optuna's distributions as the interval from 0 to 1. Discrete values get equal shares of it."""

from math import exp, log
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)


def from_unit(position: float, distribution: BaseDistribution) -> Any:
    numbers = _as_numbers(distribution)
    low, high = _ends(numbers)
    number = low + float(position) * (high - low)
    number = exp(number) if numbers.log else number
    if numbers.step:
        number = numbers.low + round((number - numbers.low) / numbers.step) * numbers.step
    return distribution.to_external_repr(min(max(number, numbers.low), numbers.high))


def to_unit(value: Any, distribution: BaseDistribution) -> float:
    numbers = _as_numbers(distribution)
    low, high = _ends(numbers)
    # An enqueued trial may lie outside the range.
    number = min(max(distribution.to_internal_repr(value), numbers.low), numbers.high)
    return ((log(number) if numbers.log else number) - low) / (high - low)


def _as_numbers(distribution: BaseDistribution) -> FloatDistribution | IntDistribution:
    if isinstance(distribution, CategoricalDistribution):
        return IntDistribution(0, len(distribution.choices) - 1)
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    return distribution


def _ends(numbers: FloatDistribution | IntDistribution) -> tuple[float, float]:
    margin = (numbers.step or 0) / 2
    low, high = numbers.low - margin, numbers.high + margin
    return (log(low), log(high)) if numbers.log else (low, high)
