import io

import pytest
from pydicom import Dataset, uid

from glaucolab._core.cache import cache_folder
from glaucolab._core.errors import UserError
from glaucolab.data.demo import demo_eye
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource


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
    stored = repr(cold) + repr([path.read_bytes() for path in cache_folder().rglob("*.arrays")])
    assert not any(secret in stored.lower() for secret in ("mrn77", "smith"))


def test_a_patient_column_overrules_the_header(put, load):
    put("a.dcm", "b.dcm", content=dicom(PatientID="1"))
    put("labels.csv", content="image,label,patient\na,1,7\nb,0,8")
    assert len({sample.patient for sample in load().samples}) == 2
    assert "from DICOM headers disagrees, and is overruled, for 2 images" in " ".join(load().notes)


@pytest.mark.parametrize(
    ("issuers", "is_shared"), [(("A", "B"), False), (("", ""), False), (("A", "A"), True)]
)
def test_a_dicom_id_counts_within_its_issuer_or_else_its_data_set(
    tmp_path, put, issuers, is_shared
):
    for site, issuer in zip(("north", "south"), issuers, strict=True):
        put(f"{site}/normal/1.dcm", content=dicom(PatientID="1", IssuerOfPatientID=issuer))
    training, test = load_data(DataSource(tmp_path / "north", test_path=tmp_path / "south"))
    assert (training.samples[0].patient == test.samples[0].patient) == is_shared


def test_two_issuers_in_one_folder_have_their_own_patients(put, patients):
    for issuer in "AB":
        put(f"normal/{issuer}.dcm", content=dicom(PatientID="1", IssuerOfPatientID=issuer))
    assert len(patients()) == 2


@pytest.mark.parametrize(
    ("right", "left"),
    [
        ("RET{}OD.jpg", "RET{}OS.jpg"),
        ("{}_right.jpg", "{}_Left.JPG"),
        ("N-{}-R.jpg", "N-{}-L.png"),
        ("R{}.jpg", "L{}.jpg"),
        ("R{}_R.jpg", "R{}_L.jpg"),
        ("{}_OD.jpg", "{}_OI.jpg"),
        ("2019/{}_OD.jpg", "2020/{}_OS.jpg"),
        ("{}_OD_0931.jpg", "{}_OS_0934.jpg"),
        ("case{}RightEye.jpg", "case{}LeftEye.jpg"),
        ("right/{}.jpg", "left/{}.jpg"),
        ("person {}/OD.jpg", "person {}/OS.jpg"),
        ("person {}/macula.jpg", "person {}/visit 2/disc.jpg"),
    ],
)
def test_a_path_tells_the_patient_whatever_each_eyes_label(put, load, patients, right, left):
    classes = [("glaucoma", "normal"), ("glaucoma", "glaucoma"), ("normal", "normal")]
    expected = [
        sorted([f"{one}/{right.format(number)}", f"{other}/{left.format(number)}"])
        for number, (one, other) in enumerate(classes, 700)
    ]
    put(*(name for names in expected for name in names))
    assert patients() == sorted(expected)
    assert any(note.startswith("Patients from") and "a guess" in note for note in load().notes)


def test_folders_of_kinds_or_of_many_images_are_no_patients(put, patients):
    put(
        *(
            f"{kind}/{part}/{kind}.jpg"
            for kind in ("glaucoma", "normal")
            for part in ("train", "test", "val")
        )
    )
    put(*(f"normal/site {site}/{number}.jpg" for site in "abc" for number in range(13)))
    put("normal/colour.jpg", "normal/older.jpg")  # An l or an r in a word is no side.
    assert patients() == []


@pytest.mark.parametrize(
    ("ours", "theirs", "numbers", "is_shared"),
    [
        ("train", "test", "167", True),
        ("train", "test", "123", False),
        ("north", "south", "167", False),
    ],
)
def test_parts_of_one_set_share_patients(tmp_path, put, ours, theirs, numbers, is_shared):
    for folder, own in ((ours, "123"), (theirs, numbers)):
        put(*(f"{folder}/normal/{number}_{side}.jpg" for number in own for side in "LR"))
    sources = [DataSource(tmp_path / ours, test_path=tmp_path / theirs)]
    sources += [DataSource(tmp_path, split_column="split", test_value="test")] * (ours == "train")
    for training, test in map(load_data, sources):
        assert (training.samples[0].patient == test.samples[0].patient) == is_shared


@pytest.mark.parametrize("heading", ["Fellow Eye ID", "Companion"])
def test_a_column_may_name_the_other_eye(put, table, patients, heading):
    fellows = {f"E{i}": f"E{(i + 3) % 6}" if i < 6 else "" for i in range(8)}
    put(*(f"{eye}.JPG" for eye in fellows))
    table(
        "l.csv", [["Eye ID", "Final Label", heading], *([e, "RG", f] for e, f in fellows.items())]
    )
    pairs = [[f"E{i}.JPG", f"E{i + 3}.JPG"] for i in range(3)]
    assert patients() == [*pairs, ["E6.JPG"], ["E7.JPG"]]


@pytest.mark.parametrize(
    ("heading", "form"),
    [
        ("Hospital number", "H{}"),
        ("Study ID", "{}"),
        ("NHS no.", "48 {}"),
        ("Fallnummer", "{}"),
        ("Patient hash", "{}"),
        ("ID paciente", "{}"),
        ("Paciente", "P-00{}"),
        ("\u60a3\u8005", "4021187{}"),
    ],
)
def test_patients_under_an_unusual_heading_are_grouped(put, table, load, patients, heading, form):
    put(*(f"{('normal', 'glaucoma')[i > 3]}/e{i}.jpg" for i in range(8)))
    rows = [[f"e{i}", form.format(i // 2), i % 2, 60 + i % 3, f"C{i % 3}"] for i in range(8)]
    table("list.csv", [["Image", heading, "Sex", "Age", "Camera ID"], *rows])
    assert [len(names) for names in patients()] == [2, 2, 2, 2]
    assert f'Patients from column "{heading}" of list.csv (a guess).' in load().notes


def test_a_guessed_patient_column_is_no_subgroup(put, table, load):
    put("a.jpg", "b.jpg")
    table("l.csv", [["image", "label", "Hospital number"], ["a", 1, 7], ["b", 0, 7]])
    with pytest.raises(UserError, match=r"identifies patients.*data.patient_column=none"):
        load(subgroups="hospital number")
    assert load(subgroups="hospital number", patient_column="none").patient_count == 0


def test_a_guess_places_only_the_images_that_a_column_leaves_unknown(put, table, load, patients):
    put("1_L.jpg", "1_R.jpg", "2_L.jpg", "2_R.jpg", "x.jpg")
    rows = [["1_L", 1, "a"], ["1_R", 1, ""], ["2_L", 0, "b"], ["2_R", 0, "c"], ["x", 0, "c"]]
    table("l.csv", [["image", "label", "patient"], *rows])
    assert patients() == [["1_L.jpg", "1_R.jpg"], ["2_L.jpg"], ["2_R.jpg", "x.jpg"]]
    assert "is overruled, for 2 images: 2_L.jpg, 2_R.jpg." in " ".join(load().notes)


def test_unknown_patients_are_said_with_the_risk(put, table, load):
    put("glaucoma/a.jpg", "normal/b.jpg", "normal/c.jpg")
    assert any(note.startswith("Patients are unknown, so") for note in load().notes)
    table("l.csv", [["image", "patient"], ["a", 1], ["b", 1]])
    assert "unknown for 1 of 3 images (the other 2 are of 1 patient)" in " ".join(load().notes)


def test_the_eye_is_a_subgroup_whatever_tells_it(put, load):
    put("normal/1_OD.jpg", "normal/1_OS.jpg")
    put("normal/2.dcm", content=dicom(ImageLaterality="L"))
    assert load(subgroups="eye").columns["eye"] == ["right", "left", "left"]


def test_a_patients_file_without_the_issuer_is_still_theirs(put, patients):
    put("normal/a.dcm", content=dicom(PatientID="1", IssuerOfPatientID="A"))
    put("normal/b.dcm", content=dicom(PatientID="1"))
    assert len(patients()) == 1


def test_a_guess_that_lumps_the_set_together_is_dropped_aloud(put, table, load):
    names = [f"{number}_{side}" for number in range(12) for side in ("OD", "OS")]
    put(*(f"{name}.jpg" for name in names))
    rows = [[name, 1, max(1, index - 19)] for index, name in enumerate(names)]
    table("labels.csv", [["image", "label", "Exam No"], *rows])
    dataset = load()
    assert dataset.patient_count == 12
    assert 'No patients from column "Exam No"' in " ".join(dataset.notes)
    assert load(patient_column="none").patient_count == 0


def test_an_empty_patient_column_hides_no_other(put, table, load):
    put("a.jpg", "b.jpg")
    rows = [["image", "label", "Patient name", "Case ID"], ["a", 1, "anon", 7], ["b", 0, "", 7]]
    table("labels.csv", rows)
    assert load().patient_count == 1


def test_a_folder_that_is_named_as_a_patient_is_one_anywhere(put, patients):
    put(*(f"P{number}/{kind}/a.jpg" for number in range(3) for kind in ("glaucoma", "normal")))
    assert [len(names) for names in patients()] == [2, 2, 2]


def test_a_patient_column_that_numbers_the_eyes_does_not_part_them(put, table, load):
    put("1_OD.jpg", "1_OS.jpg")
    table("labels.csv", [["image", "label", "Patient"], ["1_OD", 1, 1], ["1_OS", 0, 2]])
    assert load().patient_count == 1
