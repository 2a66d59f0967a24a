"""Does an image have the texture and colour of a retina?"""

import cv2
import numpy as np


def looks_like_fundus(rgb: np.ndarray, field: np.ndarray, has_disc: bool) -> bool:
    """Judge the field (uint8, 0 or 1) of a thumbnail.

    A retina is a surface of one hue with soft edges. That is enough if the hue is warm. A grey,
    tinted or harsh image must also show a disc with vessels. A refused image gets no diagnosis,
    so every limit lies well beyond the public sets' extremes.
    """
    light = (rgb[..., 0].astype(np.float32) + rgb[..., 1]) / 2
    lit = field & (light > 0.2 * cv2.mean(light, field)[0])
    inner = cv2.erode(lit, np.ones((7, 7), np.uint8), borderValue=0)
    sample = inner[::3, ::3] > 0
    if sample.sum() <= 0.4 * field[::3, ::3].sum():
        return False

    light = np.log(light + 12)
    slopes = cv2.magnitude(cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1))
    gentle, steep = np.percentile(slopes[::3, ::3][sample] / 8, [50, 97])
    is_drawn = steep >= 20 * gentle or gentle < 1e-4  # flat ground between sharp edges
    colours = rgb[::3, ::3][sample].astype(np.float32)
    if is_drawn or not _has_structure(light, inner) or not _has_one_hue(colours):
        return False

    red, green, blue = colours.mean(axis=0)
    is_warm = red > 0.8 * green and red > 1.3 * blue
    return bool(steep < 0.35 if has_disc else is_warm and steep < 0.2)


def _has_structure(light: np.ndarray, inner: np.ndarray) -> bool:
    """Vessels give about as much coarse detail as fine. Noise is all fine; a ramp has neither."""
    soft = cv2.GaussianBlur(light, (0, 0), 1.2)
    fine = cv2.mean(np.abs(light - soft), inner)[0]
    coarse = cv2.mean(np.abs(soft - cv2.blur(light, (13, 13))), inner)[0]
    return coarse > max(0.4 * fine, 0.002)


def _has_one_hue(colours: np.ndarray) -> bool:
    """Do the colours leave grey in one direction? A grey image passes."""
    tints = colours - colours.mean(axis=1, keepdims=True)
    together, apart = np.linalg.norm(tints.mean(axis=0)), np.linalg.norm(tints, axis=1).mean()
    return bool(together + 3 > 0.75 * apart)
