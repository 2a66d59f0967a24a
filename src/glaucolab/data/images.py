"""The one image reader: the bytes of a file, whatever its name, to upright 8-bit RGB.

Pillow reads every header. JPEG goes to libjpeg-turbo through simplejpeg, which is as fast as OpenCV
and reports damage instead of printing it. TIFF, PPM and 16-bit PNG go to OpenCV, since Pillow drops
the low byte of 16-bit colour.
"""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from glaucolab.data import dicom
from glaucolab.data.limits import MAX_PIXELS, UnreadableImage, check_pixels, read_file

__all__ = ["UnreadableImage", "decode_image", "is_grey", "preview_image", "read_image"]

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "GIF", "WEBP")
DAMAGED = "the file is truncated or damaged"
LARGE_PIXELS = 20_000_000

# EXIF orientation -> (mirror first, then quarter turns anticlockwise)
_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}
_large_decodes = threading.BoundedSemaphore(2)

# Set once, because `warnings.catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", module=r"PIL\.")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def decode_image(data: bytes) -> np.ndarray:
    """Upright RGB pixels, (height, width, 3) uint8. Raises `UnreadableImage` with the reason."""
    return _decode(data, reduced=False)[0]


def preview_image(data: bytes) -> tuple[np.ndarray, tuple[int, int]]:
    """Prove cheaply that `data` decodes: pixels, perhaps reduced, and the full (width, height)."""
    return _decode(data, reduced=True)


def read_image(path: Path | str) -> np.ndarray:
    """`decode_image` of a file."""
    return decode_image(read_file(Path(path)))


def is_grey(pixels: np.ndarray) -> bool:
    """Whether an RGB image has no colour, compression noise and a small caption aside."""
    step = max(1, min(pixels.shape[:2]) // 48)
    red, green, blue = pixels[::step, ::step].astype(np.int16).transpose(2, 0, 1)
    return bool(np.mean((abs(red - green) > 3) | (abs(blue - green) > 3)) < 0.01)


def _decode(data: bytes, reduced: bool) -> tuple[np.ndarray, tuple[int, int]]:
    if not data:
        raise UnreadableImage("the file is empty")
    with _plain_reasons():
        if dicom.is_dicom(data):
            with _room_for(*dicom.size(data)):
                pixels = _to_8_bits(dicom.pixels(data))
            return pixels, (pixels.shape[1], pixels.shape[0])
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        width, height = image.size
        with _room_for(width, height):
            pixels = _to_8_bits(_stored_pixels(image, data, reduced))
            # Both libraries turn a TIFF by themselves.
            mirror, turns = (0, 0) if image.format == "TIFF" else _orientation(image)
            upright = np.rot90(pixels[:, ::-1] if mirror else pixels, turns)
            return np.ascontiguousarray(upright), (height, width) if turns % 2 else (width, height)


@contextmanager
def _plain_reasons() -> Iterator[None]:
    """Decoders raise many types, and their messages may quote a header's private text."""
    try:
        yield
    except (UnreadableImage, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise UnreadableImage(f"the image is over {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise UnreadableImage("not a readable JPEG, PNG, TIFF, BMP, PPM or DICOM image") from None
    except Exception:
        raise UnreadableImage(DAMAGED) from None


def _room_for(width: int, height: int) -> AbstractContextManager[object]:
    """Large images take turns, so that decoders' working memory does not grow with the cores."""
    check_pixels(width, height)
    return _large_decodes if width * height > LARGE_PIXELS else nullcontext()


def _orientation(image: Image.Image) -> tuple[int, int]:
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, 0))
    except (SyntaxError, ValueError):  # Broken EXIF does not spoil the pixels.
        return 0, 0


def _stored_pixels(image: Image.Image, data: bytes, reduced: bool) -> np.ndarray:
    if image.format in ("JPEG", "MPO") and image.mode != "CMYK":
        try:
            return simplejpeg.decode_jpeg(data, min_width=int(reduced), min_height=int(reduced))
        except ValueError as complaint:
            # Pillow takes the harmless oddities, but it would fill lost blocks with grey.
            if re.search("premature end|bad huffman|instead of RST", str(complaint), re.I):
                raise
    if image.format in ("TIFF", "PPM"):
        return _with_opencv(data)
    if image.format == "PNG" and data[24] == 16:  # the bit depth in its header
        image.load()  # OpenCV's libpng would print what is wrong with a damaged file.
        return _with_opencv(data, cv2.IMREAD_IGNORE_ORIENTATION)
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _with_opencv(data: bytes, flags: int = 0) -> np.ndarray:
    flags |= cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise UnreadableImage(DAMAGED)
    return pixels if pixels.ndim == 2 else pixels[..., 2::-1]


def _to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """Three channels of 8 bits from one or three of any depth."""
    if pixels.dtype != np.uint8:
        scale = np.float32(255 / _white(pixels))
        narrow = np.empty(pixels.shape, np.uint8)
        for row, wide in zip(narrow, pixels, strict=True):  # by rows, to need no float copy
            row[:] = np.rint(np.fmax(wide * scale, 0))
        pixels = narrow
    return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)


def _white(pixels: np.ndarray) -> float:
    """The value of full brightness. Cameras put 10, 12 or 14 bits in 16, and seldom say so."""
    peak = float(np.nanmax(pixels))
    if pixels.dtype.kind == "f" and peak <= 1:
        return 1
    if pixels.dtype == np.uint16 and not any((row % 257).any() for row in pixels):
        return 65535  # widened from 8 bits, however dark
    return next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits), peak)
