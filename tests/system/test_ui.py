"""`glaucolab ui` in a real browser."""

import re
import signal

import pytest

from .processes import PATIENCE, program, unavailable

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
        context = browser.new_context(viewport={"width": 1800, "height": 900})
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
