"""A paper's tables, methods and figures, from results that the test makes."""

import io
import re
import subprocess
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from glaucolab.evaluation.breakdowns import by_subgroup
from glaucolab.evaluation.comparison import Estimate, paired_difference
from glaucolab.evaluation.metrics import summarize
from glaucolab.report import scored
from glaucolab.report.csv_text import from_csv
from glaucolab.report.names import model_names
from glaucolab.report.outside import outside_html, outside_text
from glaucolab.report.paper import Development, Paper, figures
from glaucolab.report.paper.files import files_of
from glaucolab.report.paper.methods import methods_of
from glaucolab.report.paper.tables import tables_of
from glaucolab.report.paper.tripod import ALL, checklist
from glaucolab.report.scored import Scored
from glaucolab.tracking.schema import protocol_of

ODD = "=1+1 <b>|$x_1$ 50% & #{\\bad} [Łódź] ^~ 眼科 «ð»"
PARAMS = {
    "descriptor": "lbp",
    "descriptor.model._target_": "glaucolab.descriptors.Lbp",
    "descriptor.model.radius": "5",
    "classifier": "svm",
    "classifier.model._target_": "glaucolab.classifiers.RbfSvm",
    "classifier.model.C": "1.0",
    "classifier.model.balanced": "true",
    "channel": "green",
    "preprocess": "none",
    "framing.centre_on_disc": "true",
    "framing.size": "256",
    "framing.span": "1.4",
    "framing.disc_mask": "false",
    "optimizer": "none",
    "optimizer.grid": "false",
    "optimizer.trials": "40",
    "optimizer.metric": "auc",
    "validation.nested": "true",
    "validation.folds": "5",
    "validation.inner_folds": "3",
    "validation.grouped": "true",
    "validation.calibrate": "true",
    "validation.threshold": "balanced",
    "validation.target": "0.9",
    "seed": "0",
}
COVARIATES = {
    "age": {
        "kind": "number",
        "missing": {"normal": 2, "glaucoma": 0},
        **{name: {"normal": 55.0, "glaucoma": 67.25} for name in ("mean", "median", "q1", "q3")},
        "sd": {"normal": 8.0, "glaucoma": None},
    },
    "sex": {
        "kind": "category",
        "missing": {"normal": 0, "glaucoma": 0},
        "counts": {"F": {"normal": 10, "glaucoma": 5}},
    },
}


def result(model="Main", data="clinic", skill=1.5, is_outside=False, seed=0, **more):
    labels = np.arange(40) % 2
    scores = 1 / (1 + np.exp(-np.random.default_rng(seed).normal(skill * (labels - 0.5))))
    rows = pd.DataFrame({"image": [f"{n}.jpg" for n in range(40)], "label": labels})
    rows = rows.assign(group=range(40), probability=scores, prediction=(scores > 0.5) * 1.0)
    if is_outside:
        rows = rows.assign(status="ok", overlaps=(rows.index == seed) * 1)
        rows.loc[39, ["probability", "prediction", "status"]] = [None, None, "unreadable: 39.jpg"]
    excluded = {"a.jpg": "its mask is unusable: a.png", "b.jpg": "its mask is unusable: b.png"}
    account = {"images": 40, "glaucoma": 20, "patients": None, "groups": 40, "excluded": excluded}
    account["covariates"] = COVARIATES
    made = Scored(model, data, "0" * 32, "0" * 32, is_outside, {}, rows, account, **more)
    return replace(made, metrics=summarize(made.answers, 0) | {"threshold": 0.5})


def paper_of(*results, curve=None, **changes):
    params = PARAMS | changes
    made = Development(params, protocol_of(params), "glaucolab run", "1.0", 1, None, curve)
    return Paper(results or [result()], made, 0.035)


def odd_paper():
    inside = result(ODD, ODD)
    columns = pd.DataFrame({ODD: [ODD, *["b"] * 39]})
    inside = replace(inside, subgroups=by_subgroup(inside.rows, columns, 0))
    sites = [result(ODD, f"{n}{ODD}", is_outside=True, seed=n) for n in (1, 2)]
    curve = pd.DataFrame({"fold": 0, "share": [0.5, 1], "images": [16, 32], "auc": [0.7, 0.8]})
    return paper_of(inside, result("Other", ODD, seed=3), *sites, curve=curve)


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        (
            {},
            ["5-fold", "(C 1.0)", "green channel", "not tuned", "Platt"],
            ["Optimistic", "tested", "ACRIMA"],
        ),
        (
            {"optimizer": "tpe", "tuned.classifier.C": "7.5"},
            ["tuned for AUC by 3-fold", "40 trials", "has C 7.5"],
            ["C 1.0", "not tuned"],
        ),
        (
            {"validation.nested": "false", "validation.grouped": "false", "optimizer": "gso"},
            ["on the very folds", "no regard to patients"],
            ["within each training fold", "in one fold"],
        ),
        (
            {"validation.calibrate": "false", "validation.threshold": "sensitivity"},
            ["not calibrated", "sensitivity of 0.9"],
            ["Platt"],
        ),
        ({"validation.leave_out": "camera"}, ["left out each camera"], ["5-fold"]),
        ({"framing.centre_on_disc": "false"}, ["resized to 256"], ["radii"]),
        ({"classifier.model.balanced": "false"}, ["support vector"], ["weighted", "Nyström"]),
        (
            {"descriptor.model._target_": "glaucolab.descriptors.Pretrained"},
            ["outlines found automatically", "already been trained", "ACRIMA"],
            ["radii", "pixels", "channel"],
        ),
        ({"classifier.model.centres": "1000"}, ["centres 1000", "Nyström"], []),
        ({"inputs": "covariates"}, ["covariates: age, sex", "penalty"], ["pixels"]),
    ],
)
def test_the_methods_say_what_was_done_and_nothing_else(changes, said, unsaid):
    text = " ".join(methods_of(paper_of(**changes)))
    assert [words for words in said if words not in text] == []
    assert [words for words in unsaid if words in text] == []


def test_an_adapted_models_methods_give_the_aim_of_its_threshold():
    inside = result()
    inside = replace(inside, metrics={**inside.metrics, "weighed_features": 0})
    aim = {"validation.threshold": "specificity", "validation.target": "0.95"}
    text = " ".join(methods_of(paper_of(inside, parent="0" * 32, descriptor="builtin", **aim)))
    assert "diagnoses of ACRIMA" in text
    assert "aimed at a specificity of 0.95" in text


def test_the_methods_start_with_any_caution_and_count_what_was_left_out():
    marked = result(marks=["demo", "optimistic"], optimism=["of this"])
    paper = paper_of(marked, result(data="far", is_outside=True))
    paper = replace(
        paper, development=replace(paper.development, tried=8, corrected=Estimate(0.7, 0.6, 0.8))
    )
    first, *rest = methods_of(paper)
    assert re.fullmatch("Demo: .* Optimistic: of this. .*", first)
    text = " ".join(rest)
    assert "8 configurations" in text
    assert "38 images (19 with glaucoma), and 4 images were left out" in text
    assert "its mask is unusable (n = 2);" in " ".join(text.split())
    assert not re.search(r"\.(jpg|png)", text)


def test_the_checklist_has_every_item_and_claims_only_what_the_folder_holds():
    def claims(paper, *files):
        items = checklist(paper, files).frame().set_index("Item")
        assert len(items) == 52
        assert {int(item.rstrip("abcdefg")) for item in items.index} == set(range(1, 28))
        assert ((items["In this folder"] == "") == (items["For the author"] == ALL)).all()
        return set(items.index[items["In this folder"] != ""])

    plain = claims(paper_of(), "tables/performance")
    assert plain.isdisjoint({"1", "8a", "10", "12f", "14", "17", "20c", "22", "23b"})
    assert claims(
        odd_paper(), "figures/sites", "figures/learning_curve", "tables/performance"
    ) - plain == {"10", "20c", "23b"}
    untrained = Paper([result(is_outside=True)], None, 0.1)
    assert claims(untrained, "tables/performance") == {"11", "12e", "20a", "20b", "21", "23a"}


def test_the_cohort_shows_the_covariates_by_class():
    inside = result()
    paper = paper_of(inside)
    rows = {row[0]: row[1:] for row in tables_of(paper)["cohort"].sections[inside.title]}
    assert rows["age: mean (SD)"] == ["", None, "55.0 (8.00)"]
    assert rows["age: missing"] == ["2 (5%)", "0 (0%)", "2 (10%)"]
    assert rows["sex: F"] == ["15 (38%)", "5 (25%)", "10 (50%)"]


def test_the_cohort_names_a_level_alike_in_every_set():
    far = result(data="far", is_outside=True)
    sex = COVARIATES["sex"] | {"counts": {"female": {"normal": 3, "glaucoma": 4}}}
    far = replace(far, account={**far.account, "covariates": {"sex": sex}})
    rows = tables_of(paper_of(result(), far))["cohort"].sections[far.title]
    assert "sex: F" in [row[0] for row in rows]


def test_models_are_paired_on_the_images_that_count_for_both():
    models = [result(str(n), skill=3 - 1.5 * n, is_outside=True, seed=n) for n in range(3)]
    near, far = scored.pairs_of([*models, result("0", "elsewhere", is_outside=True)])
    assert (near.images, far.second) == (37, models[2])
    expected = paired_difference(models[0].answers, models[2].answers)
    assert astuple(far.auc) == pytest.approx(astuple(expected))
    assert far.adjusted_p == 2 * far.auc.p_value < 0.01


def test_every_model_gets_a_name_of_its_own():
    runs = {"a": PARAMS, "b": PARAMS | {"channel": "red"}, "c": PARAMS | {"classifier": "ann"}}
    assert list(model_names(runs).values()) == [
        "Local binary patterns, support vector machine (channel green)",
        "Local binary patterns, support vector machine (channel red)",
        "Local binary patterns, neural network",
    ]
    assert len(set(model_names(runs | {"d": PARAMS}).values())) == 4
    inputs = {name: PARAMS | {"inputs": name} for name in ("both", "covariates", "image")}
    names = ["Image and clinical data", "Clinical data alone", "Image alone"]
    assert list(model_names(inputs).values()) == names


def test_users_words_stay_text():
    paper = odd_paper()
    grid = tables_of(paper)["subgroups"]
    assert f",'{ODD}," in grid.csv()
    assert ODD in set(from_csv(grid.csv())["Subgroup"])
    for text in grid.markdown(), outside_text(paper.outside, "markdown"):
        cells = {
            len(re.findall(r"(?<!\\)\|", line)) for line in text.splitlines() if line[:1] == "|"
        }
        assert cells == {7}
        assert "<b>" not in text
    assert "\\bad" not in grid.latex() + outside_text(paper.outside, "latex")
    assert "&lt;b&gt;|$x_1$" in (page := outside_html(paper.outside))
    assert "<b>|" not in page


def test_a_figure_has_a_journals_width_and_embeds_its_fonts():
    picture = figures.roc_plot([[result(ODD)]])
    image = Image.open(io.BytesIO(picture.png))
    assert (round(image.info["dpi"][0]), round(image.width / 300 * 25.4)) == (300, 89)
    assert b"/FontFile2" in picture.pdf
    assert b"/Type3" not in picture.pdf
    assert b"/Subtype /Image" not in picture.pdf


@pytest.mark.system
def test_the_latex_compiles_whatever_users_have_typed(tmp_path):
    paper = odd_paper()
    files = files_of(paper)
    compared = outside_text([*paper.outside, replace(paper.outside[0], model="b")], "latex")
    files["methods.tex"] += compared
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout
    assert "Float too large" not in done.stdout
    assert len([name for name in files if name.endswith(".pdf")]) == 7
