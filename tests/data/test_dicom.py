import io

import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from glaucolab.data.images import UnreadableImage, decode_image

ROWS, COLUMNS = np.mgrid[:32, :48]
RGB = np.dstack([230 - ROWS, 60 + 2 * COLUMNS, 20 + ROWS]).astype(np.uint8)


def dicom(pixels=RGB, colours="RGB", bits=8, syntax=None, **tags):
    dataset = Dataset()
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.set_pixel_data(pixels, colours, bits)
    dataset.update(tags)
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def jpeg(**options):
    Image.fromarray(RGB).save(file := io.BytesIO(), "JPEG", quality=98, **options)
    return file.getvalue()


def compressed(frame, colours="YBR_FULL_422", syntax=uid.JPEGBaseline8Bit):
    return dicom(syntax=syntax, PixelData=encapsulate([frame]), PhotometricInterpretation=colours)


FORMS = {
    "rgb": dicom,
    "planes": lambda: dicom(PlanarConfiguration=1, PixelData=RGB.transpose(2, 0, 1).tobytes()),
    "ybr": lambda: dicom(convert_color_space(RGB, "RGB", "YBR_FULL"), "YBR_FULL"),
    "12-bit": lambda: dicom(RGB.astype(np.uint16) << 4, bits=12),
    "jpeg-ybr": lambda: compressed(jpeg(subsampling=1)),
    "jpeg-rgb": lambda: compressed(jpeg(keep_rgb=True), "RGB"),
    "jpeg-ybr-said-to-be-rgb": lambda: compressed(jpeg(subsampling=1), "RGB"),
    "jpeg-rgb-said-to-be-ybr": lambda: compressed(jpeg(keep_rgb=True), "YBR_FULL"),
}


@pytest.mark.filterwarnings("ignore:::pydicom")
@pytest.mark.parametrize("form", FORMS)
def test_colours_are_those_of_the_exported_picture(form):
    assert np.abs(decode_image(FORMS[form]()).astype(int) - RGB).max() <= 4


def test_monochrome1_is_inverted():
    pixels = decode_image(dicom(255 - RGB[..., 1], "MONOCHROME1"))
    assert (pixels == RGB[..., 1:2]).all()


FAULTS = {
    "over 80 megapixels": lambda: dicom(Rows=50_000, Columns=50_000),
    "9000 x 9000": lambda: compressed(jpeg().replace(b"\x08\0\x20\0\x30", b"\x08\x23\x28\x23\x28")),
    "128 frames": lambda: dicom(NumberOfFrames=128),
    "deflated": lambda: dicom(syntax=uid.DeflatedExplicitVRLittleEndian),
    "truncated": lambda: dicom()[:-100],
    "damaged": lambda: compressed(jpeg()[:-100]),
    "^the file is truncated or damaged$": lambda: dicom(PhotometricInterpretation="SMITH"),
}


@pytest.mark.parametrize("reason", FAULTS)
def test_faults_get_a_reason_that_quotes_no_text(reason):
    with pytest.raises(UnreadableImage, match=reason):
        decode_image(FAULTS[reason]())
