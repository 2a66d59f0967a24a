"""The review's pages, without a browser."""

import html
import io
import re
import shutil
import sys
from dataclasses import replace

import pytest
from PIL import Image
from starlette.testclient import TestClient

from glaucolab._core.errors import UserError
from glaucolab.data.demo import demo_eye
from glaucolab.data.images import read_image
from glaucolab.evaluation.evidence import evidence_for
from glaucolab.imaging.examination import DOUBTFUL, PROBLEMS, examine
from glaucolab.model.storage.runtime.answers import ANSWERED, OK
from glaucolab.report.csv_text import from_csv
from glaucolab.web import app, wording
from glaucolab.workflows.review import answerers
from glaucolab.workflows.review.opening import material_for
from glaucolab.workflows.review.session import Review
from glaucolab.workflows.review.verdicts import LOG_NAME

ORIGIN = "http://localhost"
PALLOR = """
from glaucolab.descriptors import PlaneDescriptor

class Pallor(PlaneDescriptor):
    def describe_plane(self, plane, mask):
        middle = plane[16:48, 16:48]
        return [(middle > 0.85 * middle.max()).mean()]
"""


class Tab(TestClient):
    def __init__(self, review):
        super().__init__(app.review_app(review), ORIGIN, headers={"Origin": ORIGIN})
        self.review = review

    def page(self, row, rest=""):
        return f"/eyes/{self.review.eyes[row].key}{rest}"

    def text(self, address):
        page = self.get(address).raise_for_status().text
        return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())

    def form(self, address):
        """The hidden fields that a browser would send from this page."""
        return dict(re.findall(r'"hidden" name="(\w+)" value="(\w*)"', self.get(address).text))

    def rows(self, query):
        keys = re.findall(r'href="/eyes/(\w+)', self.get(f"/?{query}").raise_for_status().text)
        return [self.review.rows[key] for key in keys]


@pytest.fixture
def run(lab):
    return lab.first_run()


@pytest.fixture
def photos(lab, run, tmp_path):
    """The run's images, moved to where a test may change them."""
    return shutil.copytree(lab.eyes, tmp_path / "moved" / lab.eyes.name)


@pytest.fixture
def material(photos):
    return material_for(f"data.path={photos}")


@pytest.fixture
def tab(material):
    return Tab(Review(material, "Ann"))


def test_the_gallery_sorts_and_filters_the_held_out_answers(lab, run, tab):
    table = lab.table(run)
    wrong = table[table["label"] != table["prediction"]]
    assert 0 < len(wrong) < app.PAGE
    assert tab.rows("sort=probability") == list(table["probability"].nlargest(app.PAGE).index)
    assert (
        set(tab.rows("sort=error")[: len(wrong)]) == set(tab.rows("call=wrong")) == {*wrong.index}
    )
    assert tab.rows("call=missed") == list(wrong.index[wrong["label"] == 1])
    assert tab.rows("label=normal&probability_to=0.4") == list(
        table.query("label == 0 and probability <= 0.4").index
    )
    assert tab.rows("") + tab.rows("page=2") == list(table.index)
    tab.review.fill(range(8))
    ratios = tab.review.table["vertical_cdr"].dropna()
    assert tab.rows("sort=ratio-up&ratio_from=0") == list(ratios.sort_values(kind="stable").index)
    assert tab.rows("sort=quality")[0] == tab.review.table["quality"].idxmax()
    for query in "sort=size", "quality_from=high":
        assert tab.get(f"/?{query}").status_code == 400


def test_by_default_no_page_depends_on_the_answers(material):
    held_out = material.held_out
    opposite = held_out.assign(**(1 - held_out[["probability", "prediction"]]), threshold=0.123)
    ours, other = (Tab(Review(replace(material, held_out=h), "Ann")) for h in (held_out, opposite))
    page = ours.page(0)
    for address in "/", "/grade?sort=random", "/verdicts", page, f"{page}?evidence=1":
        assert ours.get(address).text == other.get(address).text
    assert not ours.review.shown
    assert "<polygon" not in ours.get("/grade").text
    assert ours.get(f"{page}?answers=shown").text != other.get(f"{page}?answers=shown").text


def test_an_eyes_page_explains_the_held_out_answer_or_says_that_it_does_not(lab, run, material):
    recorded = lab.table(run).loc[0]
    tab = Tab(Review(material, "Ann"))
    text = tab.text(tab.page(0, "?answers=shown&evidence=1"))
    threshold = lab.table(run, "folds.csv")["threshold"][recorded["fold"]]
    assert f"is {recorded['probability']:.3f}, and the threshold {threshold:.3f}" in text
    assert f"This explains the held-out answer. The model of fold {recorded['fold']}," in text
    score, _ = material.answerer.scorer(material.eyes[0])
    now = score([material.eyes[0].path.read_bytes()])["probability"][0]
    assert now == pytest.approx(recorded["probability"], abs=1e-6)

    for other in material.eyes[1:20]:  # The folds' models are now others.
        shutil.copy(material.eyes[-1].path, other.path)
    changed = material_for(f"data.path={material.eyes[0].folder}")
    assert changed.answerer.scorer(changed.eyes[0])[1].startswith("This does not explain")


def test_a_verdict_is_saved_undone_and_downloaded(lab, run, photos, tab):
    first = tab.get("/grade")
    row = tab.review.rows[first.url.path.rpartition("/")[2]]
    eye = tab.review.eyes[row]
    form = {"grade": "normal" if eye.label else "glaucoma", "remark": "=<b>notch</b>"}
    second = tab.post(tab.page(row, "/verdict?sort=mix"), data=form)
    assert second.url.path not in (first.url.path, "/verdicts")
    assert "<b>notch" not in tab.get("/verdicts").text
    assert "=<b>notch</b> Ann" in tab.text("/verdicts")
    assert tab.rows("verdict=corrected") == [row]

    again = tab.post(tab.page(row, "/verdict"), data={"grade": "ungradable", "remark": "mine"})
    assert again.status_code == 409
    assert ">mine</textarea>" in again.text
    tab.get(tab.page(row + 1, "?answers=shown"))
    tab.post(tab.page(row + 1, "/verdict"), data={"grade": "ungradable"})
    sheet = from_csv(tab.get("/corrected-labels.csv").content.decode("utf-8-sig"))
    graded = sheet.dropna(subset="Reviewed by")[["Label", "Reviewed blind"]]
    assert graded.to_numpy().tolist() == [[form["grade"], "yes"], ["ungradable", "no"]]

    tab.post(tab.page(row, "/undo"), data={"verdict": tab.review.verdicts()[row].id})
    assert list(Review(tab.review.material, "Bo").verdicts()) == [row + 1]
    assert (photos / LOG_NAME).exists()
    assert lab.run(data=photos).info.run_id == run.info.run_id  # The log is no part of the data.


def test_an_answer_once_seen_is_remembered_through_an_undo_and_a_restart(material, tab):
    assert "not blind" not in tab.text(tab.page(0))
    tab.get("/?answers=shown")
    assert "It counts as not blind" in tab.text(tab.page(0))
    tab.review.undo(0, tab.review.grade(0, "normal").id)
    assert Review(material, "Bo").is_blind(0)
    assert not Review(material, "Ann").grade(0, "normal").blind


def test_a_page_from_before_a_restart_is_neither_blind_nor_about_another_photograph(lab, put):
    for seed, folder in enumerate("ab"):
        put(f"{folder}/1.png", content=demo_eye(seed, glaucoma=True))
    old, same, other = (Tab(Review(material_for(folder, "builtin"), "Ann")) for folder in "aab")
    form = old.form(old.page(0, "?answers=shown")) | {"grade": "normal", "remark": "mine"}
    refused = other.post(old.page(0, "/verdict"), data=form)
    assert "showed another photograph" in refused.text
    assert ">mine</textarea>" in refused.text
    assert not other.review.verdicts()
    same.post(old.page(0, "/verdict"), data=form)
    assert not same.review.verdicts()[0].blind


def test_an_answer_for_the_same_patient_or_for_the_dropped_file_ends_blindness(material):
    patients = material.held_out.assign(patient=material.held_out.index // 2)
    tab = Tab(Review(replace(material, held_out=patients), "Ann"))
    tab.get(tab.page(0, "?sort=mix&answers=shown"))
    tab.post("/score", content=material.eyes[4].path.read_bytes())
    assert [row for row in range(8) if tab.review.is_blind(row)] == [2, 3, 6, 7]


def test_a_fold_that_may_have_learnt_the_image_is_not_held_out_for_agreeing(photos, monkeypatch):
    monkeypatch.setattr(answerers, "SAME", 1)  # as when both probabilities are all but 1
    sheet = photos.parent / "other.csv"
    eyes = material_for(f"data.path={photos}").eyes
    rows = (f"{eye.name},{eye.label},{row // 4}\n" for row, eye in enumerate(eyes))
    sheet.write_text("Image,Label,Patient\n" + "".join(rows))
    regrouped = material_for(f"data.path={photos}", labels=str(sheet))
    basis = regrouped.answerer.scorer(regrouped.eyes[0])[1]
    assert basis.startswith("This does not explain")
    assert "the folds have changed" in basis


def test_verdicts_that_the_corrected_sheet_leaves_out_are_named(photos, material, tab):
    for row in range(3):
        tab.review.grade(row, "ungradable")
    assert "leaves out" not in tab.text("/verdicts")
    first, second = material.eyes[:2]
    first.path.rename(first.path.with_name("renamed.jpg"))
    shutil.copy(material.eyes[9].path, second.path)
    for each in tab, Tab(Review(material_for(str(photos), "builtin"), "Ann")):
        warning = each.text("/verdicts").partition("leaves out 2 verdicts")[2]
        assert f"{first.name}, {second.name}." in warning
        assert each.get("/corrected-labels.csv").text.count("ungradable") == 1


def test_a_file_that_is_put_back_is_no_longer_called_missing(tab, tmp_path):
    path = tab.review.eyes[0].path
    away = path.rename(tmp_path / "away")
    tab.review.fill([0])
    away.rename(path)
    assert "missing" not in tab.text(tab.page(0, "?answers=shown"))


def test_the_mix_does_not_claim_to_be_over_while_images_wait_to_be_scored(photos):
    tab = Tab(Review(material_for(str(photos), "builtin"), "Ann"))
    assert "yet to score 60 images" in tab.text("/verdicts?sort=mix&finished=1")


def test_a_users_own_descriptor_is_explained_held_out(lab, put, tmp_path):
    put("mine/pallor.py", content=PALLOR)
    put("mine/descriptor/pallor.yaml", content="model:\n  _target_: pallor.Pallor\n")
    before = list(sys.path)
    lab.run("descriptor=pallor", "classifier=logistic", "--config-dir", tmp_path / "mine")
    sys.path[:], _ = before, sys.modules.pop("pallor")  # as in a new process

    material = material_for(None)
    eye = material.eyes[material.held_out["probability"].idxmax()]
    score, basis = material.answerer.scorer(eye)
    assert basis.startswith("This explains the held-out answer")
    found = evidence_for(examine(read_image(eye.path)), score)
    assert {region.ring for region in found.marked} <= {"centre", "disc"}
    assert found.without_marked < found.probability
    assert found.is_faithful


def test_the_ready_model_answers_and_is_explained(lab, put):
    file = put("new/a.png", content=demo_eye(3, glaucoma=True))
    tab = Tab(Review(material_for("new", "builtin"), "Ann"))
    page = tab.get(tab.page(0, "?answers=shown&evidence=1")).text
    expected = from_csv(lab("predict", file, "--model", "builtin"))["probability"][0]
    assert tab.review.table["probability"][0] == pytest.approx(expected, abs=1e-4)
    assert re.search('<polygon class="(for|against)"', page)
    assert "Hiding all the rest takes it to" in page


def test_every_flag_has_plain_words():
    assert {*PROBLEMS, DOUBTFUL, *ANSWERED} - {OK} <= wording.FLAGS.keys()


def test_no_pixels_enter_the_store_or_the_cache(tab, tmp_path):
    def sizes():
        kept = (path for folder in ("mlruns", "cache") for path in (tmp_path / folder).rglob("*"))
        return {path: path.stat().st_size for path in kept if path.is_file()}

    tab.get(tab.page(0, "?answers=shown&evidence=1"))  # Its fold is fitted, from cached features.
    before = sizes()
    for rest in "?answers=shown&evidence=1", "/disc.jpg", "/photograph.jpg":
        tab.get(tab.page(0, rest)).raise_for_status()
    tab.post(tab.page(0, "/verdict"), data={"grade": "normal"}).raise_for_status()
    assert sizes() == before


def test_a_missing_or_changed_image_is_said_to_be_so_and_takes_no_verdict(tab):
    eyes = tab.review.eyes
    tab.post(tab.page(1, "/verdict"), data={"grade": "ungradable"})
    eyes[0].path.unlink()
    shutil.copy(eyes[2].path, eyes[1].path)
    for row, words in enumerate(["file is missing", "file has changed"]):
        assert words in tab.text(tab.page(row))
        assert words in tab.text(tab.page(row, "/disc.jpg"))
        assert tab.get(tab.page(row, "/photograph.jpg")).status_code == 400
        assert tab.post(tab.page(row, "/verdict"), data={"grade": "normal"}).status_code == 409
    assert "ungradable" not in tab.get("/corrected-labels.csv").text


def test_other_sites_and_other_files_are_refused(tab, photos):
    address, form = tab.page(0, "/verdict"), {"grade": "normal"}
    for origin in "http://localhost:1", "null", "":
        assert tab.post(address, data=form, headers={"Origin": origin}).status_code == 403
    assert not (photos / LOG_NAME).exists()
    assert tab.get("/", headers={"Host": "clinic.invalid"}).status_code == 400
    embedded = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}
    assert tab.get(tab.page(0, "/disc.jpg"), headers=embedded).status_code == 403
    for path in "/README.md", "/static/..%2Fapp.py", "/eyes/..%2FREADME.md/photograph.jpg":
        assert tab.get(path).status_code == 404
    assert tab.get(tab.page(0, "/photograph.jpg")).headers["Cache-Control"] == "no-store"
    assert tab.post(address, content=bytes(app.LARGEST_FORM + 1)).status_code == 413


def test_a_dropped_photograph_is_scored_and_leaves_nothing(lab, run, tab, tmp_path):
    Image.fromarray(demo_eye(99, glaucoma=True)).save(file := io.BytesIO(), "PNG")
    assert "not a readable JPEG" in tab.post("/score", content=b"text").text
    tab.review.material.answerer.scorer(None)
    before = {path: path.stat().st_size for path in tmp_path.rglob("*")}
    page = tab.post("/score", content=file.getvalue()).text
    assert {path: path.stat().st_size for path in tmp_path.rglob("*")} == before
    (tmp_path / "new.png").write_bytes(file.getvalue())
    row = from_csv(lab("predict", "new.png", "--model", f"runs:/{run.info.run_id}/model")).loc[0]
    assert f"The probability is {row['probability']:.3f}" in page


def test_a_folder_opens_before_it_is_scored_and_keeps_names_as_text(lab, run, put, tmp_path):
    put("new/<b>.png", "new/2.png", "new/3.png", content=demo_eye(1, glaucoma=True))
    put("new/broken.jpg", content=b"")
    rows = "".join(
        f"{n},{p},{site}\n" for n, p, site in [("<b>", 1, "<i>"), (2, 1, "x"), (3, 2, "x")]
    )
    put("new/facts.csv", content=f"Image,Patient,Site\n{rows}")
    model = f"runs:/{run.info.run_id}/model"
    tab = Tab(Review(material_for("new", model, keys=["data.subgroups=site"]), "Ann"))
    assert "still working on 4 images" in tab.text("/")
    assert not re.search("<[bi]>", tab.get("/").text + tab.get(tab.page(2)).text)
    assert tab.rows("subgroup=site: x") == [0, 1]
    assert tab.rows(f"patient={tab.review.eyes[0].key}") == [0, 2]
    tab.review.fill_all()
    assert tab.rows("flag=any") == tab.rows("sort=flag")[:1] == [3]
    assert tab.rows("sort=subgroup")[0] == 2
    assert "The patient's other images <b>.png" in tab.text(tab.page(0))
    expected = from_csv(lab("predict", "new/2.png", "--model", model))["probability"][0]
    assert tab.review.table["probability"][0] == pytest.approx(expected)
    page = tab.get("/grade")
    for _ in range(3):
        page = tab.post(f"{page.url.path}/verdict?sort=random", data={"grade": "normal"})
    assert "Every image in this queue has a verdict" in page.text


def test_what_cannot_be_reviewed_is_named(run):
    for arguments, message in {
        ("no_such_folder",): "no_such_folder does not exist",
        (run.info.run_id, "builtin"): "Leave out --model",
    }.items():
        with pytest.raises(UserError, match=message):
            material_for(*arguments)
