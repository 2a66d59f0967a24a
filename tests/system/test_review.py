"""`glaucolab review` in a real browser: by keyboard, by mouse, on a phone and on paper."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from glaucolab.workflows.review.verdicts import LOG_NAME

from .processes import PATIENCE, answers, free_port, program
from .test_report_pages import HIDDEN

# A drawing may reach beyond its own edge, where it is cut off.
OUT_OF_SIGHT = HIDDEN.replace("'body *'", "'body *:not(svg *, .name *)'")


def start(lab, *arguments, prefix=()):
    url = f"http://127.0.0.1:{(port := free_port())}"
    process = lab.start(
        *prefix, sys.executable, "-m", "glaucolab", "review", *arguments, "--port", port
    )
    process.until(lambda: answers(url), interval=0.3)
    return process, url


@pytest.fixture(scope="module")
def photos(promoted, images):
    return shutil.copytree(images, promoted.folder / "reviewed")


@pytest.fixture(scope="module")
def url(promoted, photos):
    process, url = start(promoted, f"data.path={photos}", "--grader", "Dr Okafor")
    yield url
    assert "Traceback" not in process.send(signal.SIGINT).succeeds().err


@pytest.fixture
def tab(browser):
    """It fails the test on a script's error, a breach of the policy, or a request to elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(PATIENCE * 1000 / 3)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        own = "http://127.0.0.1:", "data:"
        context.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        yield context.new_page()
    assert faults == []


def go(tab, key):
    tab.wait_for_load_state()  # A key that comes before the page's script is lost.
    with tab.expect_navigation():
        tab.keyboard.press(key)


def tab_to(tab, selector):
    for _ in range(40):
        tab.keyboard.press("Tab")
        if tab.locator(selector).first.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"The Tab key does not reach {selector}.")


def shown(tab):
    """The left, the top and the side of what the viewer shows."""
    return [float(number) for number in tab.get_attribute("#zoom", "viewBox").split()[:3]]


def logged(photos):
    return [json.loads(line) for line in (photos / LOG_NAME).read_text().splitlines()]


def test_eyes_are_graded_blind_by_keyboard_alone(tab, url, photos):
    tab.goto(url)
    tab_to(tab, "text=Grade blind")
    go(tab, "Enter")
    first = tab.inner_text("h1")
    assert "%" not in tab.inner_text("main")
    tab.keyboard.press("m")
    tab.keyboard.type("a cup, <b>unusual")  # Keys that grade are only letters here.
    tab.keyboard.press("Escape")
    go(tab, "c")
    second = tab.inner_text("h1")
    go(tab, "u")
    go(tab, "z")
    assert tab.inner_text("h1") == second != first
    go(tab, "a")

    corrected, _, undone, agreed = logged(photos)
    assert (corrected["image"], corrected["remark"]) == (first, "a cup, <b>unusual")
    assert (corrected["grader"], corrected["blind"]) == ("Dr Okafor", True)
    assert corrected["grade"] != corrected["label"]
    assert "undoes" in undone
    assert (agreed["image"], agreed["grade"]) == (second, agreed["label"])

    tab_to(tab, "text=Verdicts")
    go(tab, "Enter")
    tab_to(tab, "text=Download the corrected sheet")
    with tab.expect_download() as download:
        tab.keyboard.press("Enter")
    assert f"{first},{corrected['grade']},{corrected['label']}," in Path(
        download.value.path()
    ).read_text("utf-8-sig")


def test_verdicts_survive_a_second_tab_and_a_kill(promoted, tab, images):
    folder = shutil.copytree(images, promoted.folder / "killed")
    process, url = start(promoted, f"data.path={folder}")
    listening = [c for c in process.family()[0].net_connections() if c.status == "LISTEN"]
    assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]
    other = tab.context.new_page()
    for each in tab, other:
        each.goto(f"{url}/grade")
    tab.click("text=Ungradable")
    assert "Saved" in tab.inner_text(".receipt")
    other.fill("[name=remark]", "a notch")
    other.click("text=Correct to")
    assert "has meanwhile graded this image as ungradable" in other.inner_text(
        "p.note[role]:visible"
    )
    other.click("text=Correct to")
    other.wait_for_selector(".receipt")
    process.kill()

    process, url = start(promoted, f"data.path={folder}")
    tab.goto(f"{url}/verdicts")
    assert "Corrected to" in tab.inner_text(".log")
    assert tab.inner_text(".log .remark") == "a notch"
    tab.click(".log button")
    assert "Ungradable" in tab.inner_text(".standing")
    process.kill()


def test_the_worst_error_is_zoomed_and_explained(tab, url):
    tab.goto(url)
    tab.click("summary")
    tab.select_option("[name=sort]", "error")
    tab.click("text=Apply")
    tab.wait_for_url(f"{url}/?sort=error")
    tab_to(tab, ".tile a")
    go(tab, "Enter")
    assert "threshold" in tab.inner_text("#answer")

    pictures = [tab.locator("#zoom").screenshot()]
    for key in "or+":
        tab.keyboard.press(key)
        pictures.append(tab.locator("#zoom").screenshot())
    assert len(set(pictures)) == 4
    tab_to(tab, "#zoom")
    left, top, side = shown(tab)
    tab.keyboard.press("ArrowRight")
    assert shown(tab) == pytest.approx([left + side / 8, top, side])
    tab.hover("#zoom")
    tab.mouse.down()
    tab.mouse.move(100, 400)
    tab.mouse.up()
    assert shown(tab)[0] > left + side / 4

    tab.keyboard.press("e")
    tab.wait_for_selector("#heat polygon", state="attached")
    assert "This explains the held-out answer" in tab.inner_text("#evidence")
    assert "evidence=1" in tab.url


def test_a_dropped_photograph_is_scored_and_explained(tab, url, images):
    tab.goto(url)
    photograph = next(images.glob("glaucoma/*.jpg"))
    drop = """([bytes, name]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    tab.evaluate(drop, [list(b"no image"), "<i>.txt"])
    tab.wait_for_selector("#message")
    assert tab.inner_text("#message").startswith("<i>.txt: It cannot be scored: not a readable")
    tab.evaluate(drop, [list(photograph.read_bytes()), "<i>.jpg"])
    assert "probability of glaucoma" in tab.inner_text("#answer")
    assert tab.inner_text("h1") == "<i>.jpg"
    tab.click("#explain")
    tab.wait_for_selector("#heat polygon", state="attached")


def test_every_screen_fits_a_phone_and_an_eye_fits_on_paper(tab, url, tmp_path):
    tab.set_viewport_size({"width": 360, "height": 740})
    for address in "/grade", "/verdicts", "/score", "/?sort=probability":
        tab.goto(url + address)
        assert tab.evaluate(OUT_OF_SIGHT) == []
    tab.click("summary")
    assert tab.evaluate(OUT_OF_SIGHT) == []
    tab.goto(url + tab.get_attribute(".tile a", "href") + "&evidence=1")
    assert tab.evaluate(OUT_OF_SIGHT) == []

    tab.pdf(path=tmp_path / "eye.pdf", format="A4")
    text = subprocess.check_output(
        [program("pdftotext"), "-raw", tmp_path / "eye.pdf", "-"], text=True
    )
    for words in tab.inner_text("h1"), tab.inner_text(".headline b"), "Vertical C/D", "Log odds":
        assert words in text
    assert "Ungradable" not in text
    assert text.count("\f") == 1  # pages
    assert "image" in subprocess.check_output(
        [program("pdfimages"), "-list", tmp_path / "eye.pdf"], text=True
    )


def test_a_read_only_folder_is_scored_and_says_where_verdicts_can_go(promoted, tab, images):
    folder = shutil.copytree(images, promoted.folder / "read_only")
    folder.chmod(0o555)
    # Without its capabilities, root is bound by permissions as any user is.
    as_a_user = [program("setpriv"), "--bounding-set=-all"] if os.geteuid() == 0 else []
    process, url = start(promoted, folder, prefix=as_a_user)
    assert "--verdicts FILE.jsonl" in process.err
    tab.goto(f"{url}/?answers=shown")
    tab.wait_for_selector("#progress:not([data-waiting])", state="attached")
    assert tab.locator(".score b").count() == 36
    tab.click(".tile a")
    tab.wait_for_selector("#grade")
    go(tab, "a")
    assert "Verdicts cannot be saved" in tab.inner_text("[role=alert]:visible")
    process.kill()
    folder.chmod(0o755)
