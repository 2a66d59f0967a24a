import signal
from pathlib import Path

import pytest

from .lab import Lab
from .processes import program, unavailable
from .test_ui import OFFLINE


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.system)


@pytest.fixture(autouse=True, scope="session")
def _real_conditions():
    # Started in the background, we would ignore Ctrl-C, and so would every process under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")  # for the tests' own client
        yield


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    from glaucolab.data.demo import write_demo

    return write_demo(tmp_path_factory.mktemp("images") / "eyes", count=36, size=160)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from glaucolab.tracking.internals import embedded

    folder = tmp_path_factory.mktemp("store")
    embedded.create(folder / "mlflow.db")
    return folder


@pytest.fixture
def lab(tmp_path, images, empty_store):
    with Lab(tmp_path, images, empty_store) as lab:
        yield lab


@pytest.fixture
def new_lab(tmp_path_factory, images):
    """It has no store yet."""
    with Lab(tmp_path_factory.mktemp("new"), images) as lab:
        yield lab


@pytest.fixture(scope="session")
def promoted(tmp_path_factory, images, empty_store):
    """A finished sweep of four runs, whose winner is the champion."""
    with Lab(tmp_path_factory.mktemp("promoted"), images, empty_store) as lab:
        lab.sweep("descriptor=lbp,glcm", "classifier=logistic,svm").succeeds()
        lab.glaucolab("promote", "best", "--force").succeeds()  # So few images prove nothing.
        yield lab


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("playwright is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=OFFLINE)
        yield browser
        browser.close()
