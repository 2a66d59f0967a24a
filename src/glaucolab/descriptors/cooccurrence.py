"""Symmetric grey-level co-occurrence matrices, reduced to what their properties are made of."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from glaucolab.compiled import kernel


class Cooccurrence(NamedTuple):
    """Summaries of P(i, j), the share of pairs with levels i and j. One row for each offset."""

    levels: np.ndarray  # the distribution of i, and so of j
    sums: np.ndarray  # of i + j
    gaps: np.ndarray  # of |i - j|
    second_moment: np.ndarray  # sum of P^2
    entropy: np.ndarray  # -sum of P ln P


def cooccurrence(
    image: np.ndarray, mask: np.ndarray | None, offsets: Sequence[tuple[int, int]], levels: int
) -> Cooccurrence:
    """Summarise the pairs of pixels that are (down, right) apart and both inside the mask.

    `image` is uint8 and below `levels`. An offset that no pair fits gives zeros.
    """
    if mask is not None:
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        box = np.s_[top : top + height, left : left + width]
        image, mask = image[box], np.ascontiguousarray(mask[box])
    image = np.ascontiguousarray(image)
    rows = [_summarise(_count_pairs(image, mask, down, right, levels)) for down, right in offsets]
    return Cooccurrence(*map(np.array, zip(*rows, strict=True)))


@kernel()
def _count_pairs(
    image: np.ndarray, mask: np.ndarray | None, down: int, right: int, levels: int
) -> np.ndarray:
    """Counts by [lower level, gap]: half of the symmetric matrix, its busy cells close together."""
    height, width = image.shape
    counts = np.zeros(levels * levels, np.uint32)
    cells = np.empty(max(0, width - abs(right)), np.uint16)
    here, there = max(0, -right), max(0, right)
    for y in range(max(0, -down), min(height, height - down)):
        a, b = image[y, here:], image[y + down, there:]
        for x in range(len(cells)):  # apart from the counting, which cannot be vectorised
            cells[x] = min(a[x], b[x]) * (levels - 1) + max(a[x], b[x])
        if mask is None:
            for x in range(len(cells)):
                counts[cells[x]] += 1
        else:
            a_inside, b_inside = mask[y, here:], mask[y + down, there:]
            for x in range(len(cells)):
                if a_inside[x] & b_inside[x]:
                    counts[cells[x]] += 1
    return counts.reshape(levels, levels)


@kernel()
def _summarise(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, float]:
    size = len(counts)
    levels, sums, gaps = np.zeros(size), np.zeros(2 * size - 1), np.zeros(size)
    second_moment = entropy = 0.0
    pairs = counts.sum()
    for low in range(size):
        for gap in range(size - low):
            if counts[low, gap]:
                share = counts[low, gap] / pairs
                levels[low] += share / 2
                levels[low + gap] += share / 2
                sums[2 * low + gap] += share
                gaps[gap] += share
                cell = share / 2 if gap else share  # off the diagonal, two cells hold these pairs
                second_moment += share * cell
                entropy -= share * np.log(cell)
    return levels, sums, gaps, second_moment, entropy
