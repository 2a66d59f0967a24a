"""How other cameras, and other crops, would show a close view of a disc."""

import cv2
import numpy as np
from numpy.random import Generator

from glaucolab.imaging.anatomy.outlines import SIZE

Y, X = np.indices((SIZE, SIZE), np.float32)


def tight_crop(disc: np.ndarray, rng: Generator) -> np.ndarray:
    """What is left by a crop that comes close to the disc, or even cuts into it."""
    margins = SIZE * (rng.uniform(0, 0.12) + rng.normal(0, 0.025, (2, 2)))
    (left, top), (right, bottom) = disc.min(axis=0) - margins[0], disc.max(axis=0) + margins[1]
    return (left < X) & (right > X) & (top < Y) & (bottom > Y)


def through_another_camera(rgb: np.ndarray, lit: np.ndarray, rng: Generator) -> np.ndarray:
    """Other lighting, colours, haze, exposure, focus, sharpening, noise and compression."""
    light = np.exp(rng.uniform(0, 0.13) * noise(rng, int(rng.integers(2, 5))))
    rgb = rgb * cv2.merge([light] * 3)
    mixing = np.eye(3) + rng.uniform(0, 0.3) * rng.uniform(-0.4, 1, (3, 3))
    gains, haze = np.exp(rng.normal(0, 0.18, 3)), rng.exponential(8) * rng.uniform(0.5, 1.5, 3)
    if rng.random() < 0.05:  # a grey or red-free photograph
        mixing, gains, haze = np.tile(rng.dirichlet([0.5, 1.5, 0.2]), (3, 1)), gains[:1], haze[:1]
    mixing = mixing / mixing.sum(axis=1, keepdims=True) * gains[:, None]
    brightness = (mixing @ cv2.mean(rgb, lit)[:3]).max() + 1
    exposure = (rng.uniform(70, 235) / brightness) ** rng.uniform(0.3, 1)
    rgb = cv2.transform(rgb, np.c_[exposure * mixing, np.broadcast_to(haze, 3)])
    if (chance := rng.random()) < 0.35:
        rgb = cv2.GaussianBlur(rgb, (0, 0), 0.4 + rng.exponential(0.55))
    elif chance < 0.6:
        rgb += rng.uniform(0, 1.2) * (rgb - cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.8, 3)))
    grain = rng.exponential(1.2) * noise(rng, int(rng.integers(SIZE // 3, SIZE)))
    rgb = cv2.convertScaleAbs((rgb + cv2.merge([grain] * 3)).clip(5))
    gammas = np.exp(rng.normal(0, 0.22) + rng.normal(0, 0.07, 3) * (len(gains) > 1))
    rgb = cv2.LUT(rgb, (5 + 250 * np.linspace(0, 1, 256)[:, None, None] ** gammas).astype(np.uint8))
    if rng.random() < 0.2:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))]
        rgb = np.asarray(cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR))
    return rgb


def noise(rng: Generator, cells: int) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
