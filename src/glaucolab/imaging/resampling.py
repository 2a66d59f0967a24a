"""Changes of size that do not alias."""

import math

import cv2
import numpy as np

# Standard deviations, in each one's own pixels, of the blur in a sharp image once it is
# interpolated, and in a window.
SOURCE_BLUR = 0.6
WINDOW_BLUR = 0.7


def resize(image: np.ndarray, size: int) -> np.ndarray:
    """The whole image as a square: averaged where it shrinks, interpolated where it grows."""
    shrinks = max(image.shape[:2]) > size
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image, (size, size), interpolation=method)


def thumbnail(image: np.ndarray, size: int) -> np.ndarray:
    """A quick copy whose longer side is `size`. It reads 16 samples a pixel, however large."""
    scale = size / max(image.shape[:2])
    width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    if scale < 0.5:
        image = cv2.resize(image, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def window(
    image: np.ndarray,
    x: float,
    y: float,
    reach: float,
    size: int,
    border: int = cv2.BORDER_REFLECT,
) -> np.ndarray:
    """The square that reaches `reach` pixels to each side of (x, y), at `size` pixels a side.

    A Gaussian tops the source's blur up to `WINDOW_BLUR`, so that sharpness does not tell how
    large the source was. Past its edge the image is mirrored, which leaves no line or flat
    strip to tell how tightly it was cropped.
    """
    step = 2 * reach / size
    margin = reach + 4 * step + 2
    left, top = max(0, int(x - margin)), max(0, int(y - margin))
    part = image[top : math.ceil(y + margin), left : math.ceil(x + margin)]
    x, y = x - left, y - top
    while step >= 3 and min(part.shape[:2]) > 1:  # Halving is far cheaper than a wide Gaussian.
        even = part[: len(part) // 2 * 2, : part.shape[1] // 2 * 2]
        part = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        x, y, step = (x - 0.5) / 2, (y - 0.5) / 2, step / 2
    if (missing := (WINDOW_BLUR * step) ** 2 - SOURCE_BLUR**2) > 0:
        part = cv2.GaussianBlur(part, (0, 0), math.sqrt(missing))
    half = step * (size - 1) / 2
    to_source = np.array([[step, 0, x - half], [0, step, y - half]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, to_source, (size, size), flags=flags, borderMode=border)
