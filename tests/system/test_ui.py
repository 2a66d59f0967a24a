"""`glaucolab ui` in a real browser."""

import json
import re
import signal
import sqlite3
from contextlib import closing

import pytest

from .lab import PUPPET
from .processes import PATIENCE, program, unavailable

WIDTH = 1280
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def link(promoted):
    """The address that the command prints."""
    process, _ = promoted.server("ui")
    yield re.search(r"http://\S*\w", process.out)[0]
    assert len(process.family()) == 1
    assert process.send(signal.SIGINT).succeeds().err == ""


@pytest.fixture(scope="module")
def page(link):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("playwright is not installed")
    outgoing = []

    def refuse(route):
        outgoing.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=OFFLINE)
        context = browser.new_context(viewport={"width": WIDTH, "height": 720})
        context.set_default_timeout(PATIENCE * 1000 / 3)
        context.route(lambda url: not url.startswith("http://127.0.0.1:"), refuse)
        yield context.new_page()
        browser.close()
    assert outgoing == []


@pytest.fixture
def ranking(promoted, page, link):
    """The runs as the page lists them, from the top."""
    page.goto("about:blank")
    page.goto(link)
    runs = {run.info.run_name: run for run in promoted.runs()}
    rows = [page.locator(f".ag-row[row-index='{row}']") for row in range(len(runs))]
    return [runs[row.get_by_role("link").first.inner_text()] for row in rows]


def test_the_link_shows_readable_names_sorted_by_auc(page, ranking):
    assert {run.info.run_name.split()[0] for run in ranking} == {
        f"{descriptor}-green-{classifier}-none"
        for descriptor in ("lbp", "glcm")
        for classifier in ("logistic", "svm")
    }
    aucs = [run.data.metrics["auc"] for run in ranking]
    assert aucs == sorted(aucs, reverse=True)
    assert aucs[0] > aucs[-1]
    top = page.locator(".ag-row[row-index='0'] [col-id='metrics.`auc`']")
    assert float(top.inner_text()) == pytest.approx(aucs[0], abs=1e-3)


def test_five_metrics_and_four_axes_stay_in_sight_after_a_reload_and_back(page, ranking):
    best = ranking[0].data

    def cell(column):
        found = page.locator(f".ag-row[row-index='0'] [col-id='{column}']")
        box, table = found.bounding_box(), page.locator(".ag-root").bounding_box()
        assert box["x"] + box["width"] <= table["x"] + table["width"] <= WIDTH
        return found.inner_text()

    def open_a_run_and_go_back():
        page.get_by_role("link", name=ranking[0].info.run_name).click()
        page.get_by_role("tab", name="Artifacts").wait_for()
        assert page.get_by_role("link", name="Model registry").is_visible()  # not GenAI's sidebar
        assert not page.locator("[data-assistant-ui]:visible").count()
        page.go_back()

    for step in lambda: None, page.reload, open_a_run_and_go_back:
        step()
        for name in "auc", "sensitivity", "specificity", "accuracy", "kappa":
            assert float(cell(f"metrics.`{name}`")) == pytest.approx(best.metrics[name], abs=1e-3)
        for name in "descriptor", "channel", "classifier", "optimizer":
            assert cell(f"params.`{name}`") == best.params[name]
        assert not page.locator("[data-assistant-ui]:visible").count()


def test_an_old_experiment_shows_the_rows_of_compare_and_a_run_is_deleted_whole(lab, page):
    lab.sweep("validation.grouped=false").succeeds()
    lab.sweep(PUPPET, "classifier.model.fails=true").wait()
    lab.sweep("channel=red,blue").succeeds()
    view = "mlflow.sharedViewState.leaderboard"
    lab.client.set_experiment_tag("1", view, "{}")
    board = json.loads(lab.glaucolab("compare", "--format", "json").succeeds().out)
    _, url = lab.server("ui")

    for address in f"{url}/#/experiments/1/runs?viewStateShareKey=leaderboard", url:
        page.goto("about:blank")
        page.goto(address)
        page.locator(".ag-row[row-index='1'] [col-id='metrics.`kappa`']").wait_for()
        links = page.locator(".ag-row a[href*='/runs/']").all()
        listed = {link.get_attribute("href").partition("/runs/")[2][:32] for link in links}
        assert listed == {record["run_id"] for record in board}

    page.locator(".ag-row[row-index='0'] input[type=checkbox]").first.click()
    page.get_by_role("button", name="Delete").click()
    with page.expect_response("**/runs/delete"):
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    with closing(sqlite3.connect(lab.database)) as connection:
        query = "SELECT source_run_id FROM logged_models WHERE lifecycle_stage = 'deleted'"
        ((run_id,),) = connection.execute(query)
    assert lab.client.get_run(run_id).info.lifecycle_stage == "deleted"


def test_runs_are_compared_in_parallel_coordinates(page, ranking):
    page.get_by_role("checkbox", name="Select all runs").click()
    page.get_by_role("button", name="Compare").click()
    page.get_by_role("heading", name=f"Comparing {len(ranking)} Runs").wait_for()
    axes = page.locator(".parcoords .axis-title")
    axes.first.wait_for()
    assert "classifier" in axes.all_text_contents()


def test_a_run_shows_its_plots(page, ranking):
    page.get_by_role("link", name=ranking[0].info.run_name).click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("plots", exact=True).click()
    for name in "roc.png", "confusion.png", "calibration.png":
        page.get_by_text(name, exact=True).click()
        page.wait_for_function(
            "name => document.querySelector(`img[alt='plots/${name}']`)?.naturalWidth > 100",
            arg=name,
        )


def test_the_promoted_version_shows_its_alias_and_card(promoted, page, link):
    # By address, since MLflow covers the registry with a welcome at a moment of its choosing.
    model = link.partition("#")[0] + "#/models/glaucoma"
    page.goto(model)
    page.locator("[role=row]", has_text="Version 1").get_by_text("champion").wait_for()

    page.goto(f"{model}/versions/1")
    card = promoted.client.get_model_version("glaucoma", "1").description
    headings = re.findall(r"^## (.+)", card, re.MULTILINE)
    assert headings
    for heading in headings:
        page.locator("h2", has_text=heading).first.wait_for()
