import io

from pydicom import Dataset, uid

from glaucolab.cache import cache_folder
from glaucolab.data.demo import demo_eye


def dicom(**tags):
    dataset = Dataset()
    dataset.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    dataset.set_pixel_data(demo_eye(0, False, 64), "RGB", 8)
    dataset.update(tags)
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def test_the_patient_id_groups_images_and_is_kept_nowhere(put, load):
    names = {"glaucoma/a.dcm": "MRN77", "normal/IM0001": "MRN77", "normal/1.2.840.5": "MRN88"}
    for name, patient in (names | {"normal/z.dcm": "Anonymous"}).items():
        put(name, content=dicom(PatientID=patient, PatientName="Smith"))
    cold, warm = load(), load()
    first, other, second, unknown = (sample.patient for sample in cold.samples)
    assert first == second != other
    assert unknown is None
    assert warm == cold
    stored = repr(cold) + repr([path.read_bytes() for path in cache_folder().rglob("*.npy")])
    assert not any(secret in stored.lower() for secret in ("mrn77", "smith"))


def test_a_patient_column_overrules_the_header(put, load):
    put("a.dcm", "b.dcm", content=dicom(PatientID="1"))
    put("labels.csv", content="image,label,patient\na,1,7\nb,0,8")
    assert len({sample.patient for sample in load().samples}) == 2
