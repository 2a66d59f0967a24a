"""DICOM photographs. Of their text only the patient and the side are read, and never stored."""

import io
import logging
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from glaucolab.data.limits import UnreadableImage, check_pixels

_DEFLATED = b"1.2.840.10008.1.2.1.99"

# pydicom's complaints about a header quote its text.
warnings.filterwarnings("ignore", module=r"pydicom\.")
logging.getLogger("pydicom").propagate = False


class Subject(NamedTuple):
    """Whose eye a file shows. What its header does not say is empty."""

    patient: str = ""
    issuer: str = ""  # who gave the patient that ID
    side: str = ""  # L or R


def is_dicom(data: bytes) -> bool:
    """Whether these bytes, of which 132 are enough, start a DICOM file."""
    return data[128:132] == b"DICM"


def size(data: bytes) -> tuple[int, int]:
    """The (width, height) that the header claims."""
    header = _read(data, stop_before_pixels=True)
    if "Rows" not in header:
        raise UnreadableImage("the DICOM file holds no image")
    if (frames := int(header.get("NumberOfFrames") or 1)) > 1:
        raise UnreadableImage(f"the DICOM file holds {frames} frames, not one photograph")
    return header.Columns, header.Rows


def subject(data: bytes) -> Subject:
    """Whose eye the header says that it is."""
    header = _read(data, stop_before_pixels=True)
    side = header.get("ImageLaterality") or header.get("Laterality")
    values = header.get("PatientID"), header.get("IssuerOfPatientID"), side
    return Subject(*(str(value or "") for value in values))


def pixels(data: bytes) -> np.ndarray:
    """RGB or grey pixels, at the depth at which they are stored."""
    from pydicom.encaps import get_frame
    from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

    dataset = _read(data)
    syntax = dataset.file_meta.TransferSyntaxUID
    if not get_decoder(syntax).is_available:
        raise UnreadableImage("this DICOM compression needs: pip install 'pylibjpeg[libjpeg]'")
    if syntax.is_compressed:
        with suppress(UnidentifiedImageError):  # The stream may claim more than the header does.
            frame = io.BytesIO(get_frame(dataset.PixelData, 0, number_of_frames=1))
            check_pixels(*Image.open(frame, formats=("JPEG", "JPEG2000")).size)
    stored = pixel_array(dataset, index=0)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(stored, dataset)[..., :3]
    if dataset.PhotometricInterpretation == "MONOCHROME1":  # where 0 is white
        return 2**dataset.BitsStored - 1 - stored
    return stored


def _read(data: bytes, stop_before_pixels: bool = False) -> Any:
    from pydicom import dcmread  # slow to import, and most sets have no DICOM

    if _DEFLATED in data[:1024]:  # pydicom would inflate it whole, whatever its size
        raise UnreadableImage("deflated DICOM is not read; export it uncompressed or as JPEG")
    return dcmread(io.BytesIO(data), stop_before_pixels=stop_before_pixels)
