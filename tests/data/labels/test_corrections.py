"""A corrected sheet takes the place of whatever gave the labels, and loses nothing else."""

from pathlib import Path

import pandas as pd
import pytest

from glaucolab._core.errors import UserError
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.report.csv_text import from_csv
from glaucolab.workflows.review.roster import Roster
from glaucolab.workflows.review.verdicts import Verdict

NAMES = [f"{number}{side}.jpg" for number in (11, 12, 13) for side in "ab"]
SIDED = [f"RET{number}{side}.jpg" for number in (701, 702, 703) for side in ("OD", "OS")]


def rows(heading, *lines):
    return "\n".join([heading, *lines]) + "\n"


def each(form, names=NAMES):
    """A line for each image. Patients have two, and every other image shows glaucoma."""
    return [form.format(name=n, i=i, p=i // 2, label=i % 2) for i, n in enumerate(names)]


# The images, the sheets and the keys.
LAYOUTS = {
    "one sheet": (
        NAMES,
        {"a.csv": rows("Photo,Dx,MRN,Camera,IOP (mmHg)", *each("{name},{label},H{p},c{p},1{i}"))},
        {"subgroups": "camera", "covariates": "iop"},
    ),
    "stated columns and words": (
        NAMES,
        {"a.csv": rows("x,Label,y,z", *each("{name},0,w{label},{p}"))},
        {"image_column": "x", "label_column": "y", "patient_column": "z"}
        | {"positive": "w1", "negative": "*"},
    ),
    "both eyes in a row": (
        NAMES,
        {
            "a.csv": rows(
                "Left photo,Right photo,Left label,Right label,IOP left,IOP right,Age",
                *(f"{n}a.jpg,{n}b.jpg,0,1,{n},2{n - 10},6{n - 10}" for n in (11, 12, 13)),
            )
        },
        {"covariates": ["iop", "age"], "subgroups": "eye"},
    ),
    "a row for each patient": (
        SIDED,
        {
            "od.csv": rows("ID,Diagnosis,Age", "#701,0,50", "#702,0,60", "#703,0,70"),
            "os.csv": rows("ID,Diagnosis,Age", "#701,1,50", "#702,1,60", "#703,1,70"),
        },
        {"covariates": "age"},
    ),
    "the other eye in a column": (
        NAMES,
        {
            "a.csv": rows(
                "Image,Label,With",
                *(f"{n[:3]},{i % 2},{NAMES[i ^ 1][:3]}" for i, n in enumerate(NAMES)),
            )
        },
        {},
    ),
    "a sheet for each part": (
        NAMES,
        {
            "train.csv": rows("Image,Label,Patient", *each("{name},{label},{p}")[:4]),
            "test.csv": rows("Image,Label,Patient", *each("{name},{label},{p}")[4:]),
        },
        {"split_column": "split", "test_value": "test"},
    ),
    "class folders and a sheet of facts": (
        each("{label}/{name}"),
        {"a.csv": rows("Image,Patient,Sex", *each("{name},{p},s{p}"))},
        {"subgroups": "sex"},
    ),
    "names": (each("={p}_{label}_{i}.jpg"), {}, {"pattern": "={patient}_{label}_{}.jpg"}),
}


def corrected(source, place, grades, blind=True):
    """The source with a corrected sheet as its labels. `grades` are by position."""
    roster = Roster(source)
    about = {"grader": "ann", "image": "", "digest": "", "label": "", "blind": blind}
    verdicts = {
        roster.eyes[position].path: Verdict(grade=grade, remark='=1+1,\n"so"', **about)
        for position, grade in grades.items()
    }
    place.write_text(roster.corrected_sheet(verdicts))
    return DataSource(**vars(source) | {"labels": str(place)})


def facts(source):
    """All that is known of each image besides its label, with patients numbered as they come."""
    sets = [(part, data) for part, data in enumerate(load_data(source)) if data]
    samples = {s.name: (part, s) for part, d in sets for s in (*d.samples, *d.dropped)}
    names = sorted(samples)
    patients = pd.factorize(pd.Series([samples[name][1].patient for name in names]))[0]
    return {
        name: (part, patient, dict(sample.columns), dict(sample.covariates))
        for name, patient, (part, sample) in zip(
            names, patients, map(samples.get, names), strict=True
        )
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_graded_labels_change(put, tmp_path, layout):
    images, sheets, keys = LAYOUTS[layout]
    put(*(f"data/{name}" for name in images))
    for name, text in sheets.items():
        put(f"data/{name}", content=text)
    source = DataSource(str(tmp_path / "data"), **keys)
    before = {sample.name: sample.label for sample in load_data(source)[0].samples}
    first, second, third = sorted(before)[:3]
    words = "normal", "glaucoma"
    grades = {0: words[1 - before[first]], 1: "ungradable", 2: words[before[third]]}
    reviewed = corrected(source, tmp_path / "corrected.csv", grades)

    after = load_data(reviewed)[0]
    expected = before | {first: 1 - before[first]}
    del expected[second]
    assert dict(zip(after.names, after.labels, strict=True)) == expected
    assert [(s.name, s.label) for s in after.dropped] == [(second, before[second])]
    assert [change.is_dropped for change in after.changes] == [False, True]
    assert facts(reviewed) == facts(source)
    assert len({patient for _, patient, *_ in facts(source).values()}) == 3


def test_patients_stay_numbered_within_their_own_sheets(put, tmp_path):
    for site in "ab":
        put(*(f"{site}/{name}" for name in NAMES))
        put(f"{site}/labels.csv", content=rows("Image,Label,Patient", *each("{name},{label},{p}")))
    source = DataSource([str(tmp_path / site) for site in "ab"])
    assert facts(corrected(source, tmp_path / "corrected.csv", {})) == facts(source)
    assert load_data(source)[0].patient_count == 6


def test_a_test_folder_still_shares_its_patients_with_training(put, tmp_path):
    put(*(f"{'outside' if i == 5 else 'inside'}/{name}" for i, name in enumerate(NAMES)))
    sheet = str(put("all.csv", content=rows("Image,Label,Patient", *each("{name},{label},{p}"))))
    test = {"test_path": str(tmp_path / "outside"), "test_labels": sheet}
    source = DataSource(str(tmp_path / "inside"), sheet, **test)
    training, test = load_data(corrected(source, tmp_path / "corrected.csv", {}))
    assert test.samples[0].patient == training.samples[-1].patient


def test_a_second_review_still_counts_from_the_first_labels(put, tmp_path):
    put(*(f"data/{name}" for name in NAMES))
    unlabelled = DataSource(str(tmp_path / "data"))
    first = corrected(unlabelled, tmp_path / "1.csv", dict.fromkeys(range(3), "normal"))
    assert (load_data(first)[0].names, load_data(first)[0].changes) == (NAMES[:3], [])
    second = corrected(first, tmp_path / "2.csv", {0: "glaucoma"}, blind=False)
    third = corrected(second, tmp_path / "3.csv", {1: "glaucoma"})
    assert [(c.original, c.is_blind) for c in load_data(third)[0].changes] == [
        (0, False),
        (0, True),
    ]


@pytest.mark.parametrize("heading", ["Label", "Original label", "Reviewed blind"])
def test_changes_do_not_pass_as_original_labels_once_a_column_is_deleted(put, tmp_path, heading):
    put("data/normal/a.jpg", "data/glaucoma/b.jpg")
    source = corrected(DataSource(str(tmp_path / "data")), tmp_path / "c.csv", {0: "normal"})
    pd.read_csv(source.labels).drop(columns=heading).to_csv(source.labels, index=False)
    with pytest.raises(UserError, match=f'has lost its column "{heading}"'):
        load_data(source)


def test_users_text_stays_text_and_a_typo_is_named(put, tmp_path):
    put("data/normal/a.jpg", "data/glaucoma/b.jpg", "data/=1+1.jpg")
    source = corrected(DataSource(str(tmp_path / "data")), tmp_path / "c.csv", {0: "normal"})
    text = (sheet := Path(source.labels)).read_text()
    assert text.splitlines()[1].startswith("'=1+1.jpg,normal,")
    assert "\"'=1+1," in text
    assert from_csv(text)["Review remark"][0] == '=1+1,\n"so"'
    assert "=1+1.jpg" in load_data(source)[0].names
    sheet.write_text(text.replace(",glaucoma,", ",glaucma,", 1))
    with pytest.raises(UserError, match=r'c.csv, row 3: "glaucma" is not a known label'):
        load_data(source)
