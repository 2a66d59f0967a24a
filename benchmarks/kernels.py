"""The descriptors beside scikit-image, SciPy and PyWavelets, on one core and the same pixels."""

import os
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
import pywt
from scipy.signal import hilbert
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from glaucolab.descriptors import Glcm, Hwt, Lbp
from glaucolab.descriptors.glcm import PROPERTY_SETS
from glaucolab.descriptors.lbp import MAX_POINTS
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.planes import planes

SIDES = (128, 500, 2000)
SEARCH_IMAGES = 455  # as many as RIM-ONE r2 holds

Timing = tuple[str, float, float]


def measure() -> Iterator[Timing]:
    """The work, the stock libraries' seconds and ours."""
    for side in SIDES:
        yield from texture(side)
    yield wavelet_candidate()


def texture(side: int) -> Iterator[Timing]:
    rgb = photograph(side, seed=0)
    disc = np.hypot(*(np.indices((side, side)) - side / 2)) < 0.45 * side
    for preprocess, mask in product(["none", "log"], [None, disc]):
        plane = planes(Frame(rgb, mask, channel="green", preprocess=preprocess))[0]
        case = f"{side} px, {plane.dtype}{'' if mask is None else ', masked'}"
        for method in MAX_POINTS:
            ours = partial(Lbp(method=method).describe_plane, plane, mask)
            yield race(f"LBP {method}, {case}", partial(stock_lbp, plane, mask, method), ours)
        ours = partial(Glcm().describe_plane, plane, mask)
        yield race(f"GLCM, {case}", partial(stock_glcm, plane, mask), ours)


def wavelet_candidate() -> Timing:
    """One trial of a search. Both sides have made their Hilbert images beforehand."""
    frames = [Frame(photograph(128, seed), channel="gray") for seed in range(SEARCH_IMAGES)]
    inputs = [hilbert_images(planes(frame)[0]) for frame in frames]
    angles = list(np.random.default_rng(0).uniform(-np.pi, np.pi, 10))
    wavelet = Hwt(angles=angles).filter_bank()
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        return race(
            f"HWT, one candidate on {SEARCH_IMAGES} images of 128 px",
            lambda: [stock_hwt(images, wavelet) for images in inputs],
            lambda: Hwt(angles=angles).transform(frames),
            seconds=2,
        )


def race(
    work: str, stock: Callable[[], Any], ours: Callable[[], Any], seconds: float = 0.06
) -> Timing:
    ours()  # Compiles the kernels.
    return work, best(stock, seconds), best(ours, seconds)


def best(work: Callable[[], Any], seconds: float) -> float:
    """The shortest of the runs that start within the time."""
    times: list[float] = []
    while sum(times) < seconds:
        times.append(timeit.timeit(work, number=1))
    return min(times)


def photograph(side: int, seed: int) -> np.ndarray:
    """Smooth shading with a little sensor noise."""
    random = np.random.default_rng(seed)
    shading = cv2.resize(random.uniform(40, 220, (8, 8, 3)), (side, side))
    return (shading + random.normal(0, 3, (side, side, 1))).astype(np.uint8)


def stock_lbp(plane: np.ndarray, mask: np.ndarray | None, method: str) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # scikit-image advises against floats
        codes = local_binary_pattern(plane, 10, 5, method).astype(int)
    counts = np.bincount(codes.ravel() if mask is None else codes[mask])
    return counts / counts.sum()


def stock_glcm(plane: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    image, levels = plane.astype(np.uint8, copy=False), 256
    if mask is not None:  # The outside gets a level of its own, which is then cut off.
        image, levels = np.where(mask, image, np.uint16(256)), 257
    angles = np.radians([0, 45, 90, 135])
    matrices = graycomatrix(image, [1], angles, levels, symmetric=True)[:256, :256]
    return np.ravel([graycoprops(matrices, name) for name in PROPERTY_SETS["classic"]])


def hilbert_images(plane: np.ndarray) -> np.ndarray:
    hx, hy = hilbert(plane, axis=1).imag, hilbert(plane, axis=0).imag
    return np.array([plane, hx, hy, hilbert(hy, axis=1).imag], np.float32)


def stock_hwt(images: np.ndarray, wavelet: pywt.Wavelet) -> list[float]:
    approximation, details = pywt.dwt2(images, wavelet, "periodization")
    features = []
    for d1, d2, d3, d4 in (*details, approximation):
        for m in (np.hypot(d1 - d4, d2 + d3), np.hypot(d1 + d4, d2 - d3)):
            features += [m.mean(), np.mean(m * m)]
            for power in (m, m * m, m * m * m):
                steps = np.diff(power, axis=0)
                peak = np.abs(steps).max()
                counts, _ = np.histogram(steps, 64, (-peak, peak))
                shares = counts[counts > 0] / steps.size
                features.append(-shares @ np.log2(shares))
    return features


if __name__ == "__main__":
    for work, stock, ours in measure():
        print(f"{work:48}{stock * 1e3:10.2f} ms{ours * 1e3:9.3f} ms{stock / ours:7.1f}x")
