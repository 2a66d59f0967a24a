"""The report and the audit's page in a real browser: on a desk, on a phone and on paper."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from glaucolab.data.demo import write_demo

from .lab import Lab
from .processes import program

LONG_NAME = "the_other_hospital_" * 4
# What lies beyond the window's edge, or behind a scroll bar of its own.
HIDDEN = """() => [...document.querySelectorAll('body *')].filter(element =>
    element.getBoundingClientRect().right > document.documentElement.clientWidth + 1
    || element.matches('td, th, table') && element.scrollWidth > element.clientWidth + 1
).map(element => element.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def made(tmp_path_factory, images, empty_store):
    """A folder with the report of a sweep that has a test set, its records, and an audit."""
    with Lab(tmp_path_factory.mktemp("pages"), images, empty_store) as lab:
        other = write_demo(lab.folder / LONG_NAME, count=12, seed=9, size=480)
        axes = "descriptor=lbp,glcm", "channel=red,green", "classifier=logistic,random_forest"
        lab.sweep(*axes, f"data.test_path={other}").succeeds()
        board = lab.glaucolab("compare", "--format", "json", "--html", "report.html").succeeds()
        (lab.folder / "records.json").write_text(board.out)
        for path in sorted(other.glob("glaucoma/*"))[:3]:
            shutil.copy(path, path.with_stem(f"{path.stem}_{LONG_NAME}"))
        lab.glaucolab("audit", other, "--html", "audit.html").succeeds()
        yield lab.folder


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


def show(tab, path, width=1200):
    tab.set_viewport_size({"width": width, "height": 900})
    tab.goto(path.as_uri())


def assert_every_figure(text, folder):
    records = json.loads((folder / "records.json").read_text())
    inside, _, outside = text.partition("Test set:")
    for part, prefix in (inside, ""), (outside.partition("The first run")[0], "test_"):
        for record in records:
            for name in "auc", "accuracy", "sensitivity", "specificity", "kappa":
                value, low, high = (record[prefix + name + end] for end in ("", "_low", "_high"))
                assert f"{value:.3f}" in part
                assert re.search(rf"{low:.3f}(-| to ){high:.3f}", part)


@pytest.mark.parametrize("width", [360, 900, 1200])
def test_the_report_is_whole_on_a_screen(made, tab, width):
    show(tab, made / "report.html", width)
    assert tab.evaluate(HIDDEN) == []
    assert_every_figure(tab.inner_text("body"), made)


def test_the_report_is_whole_on_a4(made, tab):
    show(tab, made / "report.html")
    tab.pdf(path=made / "report.pdf", format="A4")  # without backgrounds, as browsers print
    subprocess.run([program("pdftotext"), "-raw", made / "report.pdf"], check=True)
    assert_every_figure((made / "report.txt").read_text(), made)

    # The pictures hold the same blue, so the charts of the tables are printed without them.
    for kept in ".scores", ".effects":
        show(tab, made / "report.html")
        tab.evaluate("kept => document.body.replaceChildren(document.querySelector(kept))", kept)
        tab.pdf(path=made / "chart.pdf", format="A4")
        command = program("pdftoppm"), "-singlefile", made / "chart.pdf", made / "chart"
        subprocess.run(command, check=True)
        pixels = np.asarray(Image.open(made / "chart.ppm"), int)
        is_blue = pixels[..., 2] - pixels[..., 0] > 42  # bluer than any text or shading
        assert is_blue.sum() > 200


@pytest.mark.parametrize("width", [360, 1200])
def test_a_click_enlarges_each_pair_of_the_audit(made, tab, width):
    show(tab, made / "audit.html", width)
    eyes = tab.locator(".eye").all()
    assert len(eyes) == 3
    picture = eyes[0].locator("img").first
    small = picture.bounding_box()["width"]
    for eye in eyes:
        eye.locator("img").last.click()
        assert eye.locator("img").first.bounding_box()["width"] > 1.9 * small
    assert picture.evaluate("picture => picture.naturalWidth") == 480
    assert tab.evaluate(HIDDEN) == []
