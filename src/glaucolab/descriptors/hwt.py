"""Features of the hyper-analytic wavelet transform (Raja and Gangatharan 2015)."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np
import pywt

from glaucolab.compiled import kernel
from glaucolab.descriptors.base import Descriptor
from glaucolab.descriptors.hyperanalytic import analysis_filters, analytic_pair, decompose
from glaucolab.descriptors.parameters import listed, number, whole_number
from glaucolab.descriptors.wavelets import DETAILS, lattice_wavelet, named_wavelet
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.planes import planes

FEATURES = ("mean", "energy", "entropy", "entropy_of_squares", "entropy_of_cubes")
MAX_LEVELS = 8
MAX_BINS = 4096
MAX_ANGLE = 1000
_FLAT = 1e-4  # grey levels; smaller differences than this are rounding


class Hwt(Descriptor):
    """Five features of the magnitude m of each sub-band of z+ and z-.

    They are the mean of m, the mean of m^2, and the entropies, in bits, of the differences between
    vertically adjacent values of m, m^2 and m^3. Each histogram has `bins` equal bins, from minus
    to plus its largest difference. `pooled` averages each feature over the sub-bands.

    `wavelet` is a name from PyWavelets. `angles`, the free angles of a lattice filter in radians,
    take its place if given.
    """

    def __init__(
        self,
        wavelet: str = "db11",
        angles: float | Sequence[float] | None = None,
        levels: int = 1,
        bins: int = 64,
        pooled: bool = False,
    ) -> None:
        self.wavelet = wavelet
        self.angles = angles
        self.levels = levels
        self.bins = bins
        self.pooled = pooled

    def filter_bank(self) -> pywt.Wavelet:
        """The wavelet in use. Its `wavefun` gives the scaling and the wavelet function."""
        return _wavelet(self._choice())

    def describe(self, frame: Frame) -> np.ndarray:
        filters, levels = _filters(self._choice()), self._levels()
        bins = whole_number("HWT's bins", self.bins, 2, MAX_BINS)
        if "analytic_pairs" not in frame.memo:
            frame.memo["analytic_pairs"] = [analytic_pair(plane) for plane in planes(frame)]
        tables = [_features(pair, filters, levels, bins) for pair in frame.memo["analytic_pairs"]]
        return np.mean(tables, axis=(1, 2)).ravel() if self.pooled else np.ravel(tables)

    def feature_names(self, channels: Sequence[str]) -> list[str]:
        levels = self._levels()
        bands = [f"{band}{level + 1}" for level, band in product(range(levels), DETAILS)]
        sub_bands = [] if self.pooled else [[*bands, f"approximation{levels}"], ["plus", "minus"]]
        return ["_".join(parts) for parts in product(channels, ["hwt"], *sub_bands, FEATURES)]

    def _choice(self) -> str | tuple[float, ...]:
        return str(self.wavelet) if self.angles is None else listed("HWT's angles", self.angles)

    def _levels(self) -> int:
        return whole_number("HWT's levels", self.levels, 1, MAX_LEVELS)


def _wavelet(choice: str | tuple[float, ...]) -> pywt.Wavelet:
    if isinstance(choice, str):
        return named_wavelet(choice)
    return lattice_wavelet([number("An HWT angle", a, -MAX_ANGLE, MAX_ANGLE) for a in choice])


@lru_cache(maxsize=64)
def _filters(choice: str | tuple[float, ...]) -> np.ndarray:
    return analysis_filters(_wavelet(choice))


@kernel()
def _features(pair: np.ndarray, filters: np.ndarray, levels: int, bins: int) -> np.ndarray:
    """(sub-band, sign, feature), for each level's details and then the last approximation."""
    table = np.empty((3 * levels + 1, 2, len(FEATURES)), np.float32)
    for level in range(levels):
        bands = decompose(pair, filters)
        for detail in range(3):
            _describe_band(bands[1 + detail], bins, table[3 * level + detail])
        pair = bands[0]
    _describe_band(pair, bins, table[-1])
    return table


@kernel(fastmath=True)
def _describe_band(pair: np.ndarray, bins: int, out: np.ndarray) -> None:
    parts = pair.reshape(-1).view(np.float32)
    plus, minus = np.empty(len(parts) // 4, np.float32), np.empty(len(parts) // 4, np.float32)
    for i in range(len(plus)):
        a, b, c, d = parts[4 * i], parts[4 * i + 1], parts[4 * i + 2], parts[4 * i + 3]
        plus[i], minus[i] = np.sqrt(a * a + b * b), np.sqrt(c * c + d * d)
    _describe_magnitudes(plus, pair.shape[1], bins, out[0])
    _describe_magnitudes(minus, pair.shape[1], bins, out[1])


@kernel(fastmath=True)
def _describe_magnitudes(m: np.ndarray, width: int, bins: int, out: np.ndarray) -> None:
    total = energy = np.float32(0)
    for i in range(len(m)):
        total += m[i]
        energy += m[i] * m[i]
    out[0], out[1] = total / len(m), energy / len(m)

    below = m[width:]
    peak1 = peak2 = peak3 = np.float32(0)
    for i in range(len(below)):
        d1, d2, d3 = _differences(m[i], below[i])
        peak1, peak2, peak3 = max(peak1, abs(d1)), max(peak2, abs(d2)), max(peak3, abs(d3))
    if peak1 < _FLAT:
        out[2:] = 0
        return

    middle, top = np.float32(bins / 2), np.float32(bins - 1)
    scale1, scale2, scale3 = middle / peak1, middle / peak2, middle / peak3
    cells = np.empty((3, len(below)), np.uint16)
    for i in range(len(below)):
        d1, d2, d3 = _differences(m[i], below[i])
        cells[0, i] = np.int32(min(d1 * scale1 + middle, top))
        cells[1, i] = np.int32(min(d2 * scale2 + middle, top))
        cells[2, i] = np.int32(min(d3 * scale3 + middle, top))
    counts = np.zeros((3, bins), np.uint32)
    for i in range(len(below)):
        for power in range(3):
            counts[power, cells[power, i]] += 1
    for power in range(3):
        entropy = 0.0
        for count in counts[power]:
            if count:
                entropy -= count / len(below) * np.log2(count / len(below))
        out[2 + power] = entropy


@kernel(fastmath=True)
def _differences(a: float, b: float) -> tuple[float, float, float]:
    """b - a, b^2 - a^2 and b^3 - a^3, factored so that single precision loses nothing."""
    return b - a, (b - a) * (b + a), (b - a) * (b * b + a * b + a * a)
