"""The docs' examples run, and their links lead somewhere."""

import doctest
import re
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest

from docs.site import tutorial
from glaucolab.workflows.training import splitting

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FROM_PYTHON = ROOT / "docs/python.md"
FILE_NAME = re.compile(r"# (\S+\.(?:py|yaml))\n")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.system
def test_a_users_own_parts_are_swept_and_travel_with_the_model(lab, tmp_path, monkeypatch):
    page = ROOT / "docs/extending.md"
    monkeypatch.setattr(splitting, "DEMO_IMAGES", 100)
    for block in blocks(page, "(?:python|yaml)"):
        if name := FILE_NAME.match(block):
            (tmp_path / name[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name[1]).write_text(block)
    for line in blocks(page, "sh")[0].splitlines():
        lab(*shlex.split(line)[1:])
    assert [run.data.params["optimizer"] for run in lab.runs()] == ["grid", "cautious"]
    assert {"tuned.descriptor.count"} < lab.runs()[1].data.params.keys()

    before = lab("predict", lab.eyes, "--model", "models:/mine@champion")
    # A later edit of the user's module must not reach the stored model.
    (tmp_path / "my_methods.py").write_text("raise RuntimeError('edited')")
    del sys.modules["my_methods"]
    shutil.rmtree(tmp_path / "mlruns")
    assert lab("predict", lab.eyes, "--model", "my_model") == before


def test_the_python_page_runs_from_top_to_bottom(folders, capsys):
    names = {}
    for block in blocks(FROM_PYTHON, "python"):
        exec(block, names)
        assert bool(capsys.readouterr().out) == ("print(" in block)
    assert len(names["board"]) == 2
    assert len(names["scores"]) == 20


def words_and_figures(page):
    """Without what differs each time: the runs' ids and their seconds."""
    page = re.sub(r"\b[0-9a-f]{8}\b|\b[0-9a-f]{32}\b|\([\d.]+ s\)", "", page)
    figure = re.compile(r"\d+(?:\.\d+)?(?:e-\d+)?")
    return figure.sub("0", page).split(), [float(found) for found in figure.findall(page)]


@pytest.mark.system
def test_the_tutorial_gives_the_output_that_it_shows(tmp_path):
    """If the output has changed on purpose, run docs/site/tutorial.py and read the page again."""
    for path in tutorial.PAGE, *tutorial.SEQUELS:
        page = path.read_text(encoding="utf-8")
        shown_words, shown_figures = words_and_figures(page)
        words, figures = words_and_figures(tutorial.follow(page, tmp_path))
        assert words == shown_words
        # Another processor may round one image to the other side of a threshold.
        assert figures == pytest.approx(shown_figures, abs=0.05, rel=0.005)


EXAMPLES = [
    pytest.param(block, id=page.stem)
    for page in PAGES
    for block in blocks(page, "python")
    if not FILE_NAME.match(block) and page not in (FROM_PYTHON, tutorial.PAGE)
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_python_example_runs(example, capsys):
    exec(example, {})
    assert bool(capsys.readouterr().out) == ("print(" in example)


SOURCE = ROOT / "src"
# The examples of api/ need images and a store, which tests/api/test_package.py gives them.
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8") and path.parent.name != "api"
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_a_docstrings_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(import_module(module), verbose=False)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize(
    "name", re.findall(r"automodule:: (\S+)", (ROOT / "docs/api.md").read_text(encoding="utf-8"))
)
def test_the_api_page_sees_names_that_are_imported_on_first_use(name):
    """Sphinx would leave them out without a warning."""
    package = import_module(name)
    assert set(package.__all__) <= set(dir(package))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
