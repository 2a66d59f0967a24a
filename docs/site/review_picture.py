"""Renews the picture of an eye's page, from generated eyes: `python docs/site/review_picture.py`.

It needs the extra `dev` and Chromium.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright
from tutorial import PICTURES, inside

from glaucolab.data.demo import write_demo

GLAUCOLAB = sys.executable, "-m", "glaucolab"


def save_picture(address: str) -> None:
    """The page of the likeliest glaucoma, with its evidence."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1400, "height": 1000})
        tab.set_default_timeout(120_000)
        tab.goto(f"{address}/?sort=probability")
        tab.click(".tile a")
        tab.click("#explain")
        tab.wait_for_selector("#heat polygon", state="attached")
        last = tab.locator("#measurements").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1400, "height": last["y"] + last["height"] + 10}
        tab.screenshot(path=PICTURES / "review.jpg", quality=80, full_page=True, clip=clip)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_demo(folder / "generated_eyes", 60, size=1200, whole=True)
        method = "descriptor=measurements", "classifier=logistic"
        run = [*GLAUCOLAB, "run", "data.path=generated_eyes", *method]
        subprocess.run(run, **inside(folder), check=True)
        command = [*GLAUCOLAB, "review", "--port", "5078", "--grader", "Dr Okafor"]
        with subprocess.Popen(command, **inside(folder), stdout=subprocess.PIPE, text=True) as ui:
            try:
                save_picture(next(line.strip() for line in ui.stdout if line.startswith("http://")))
            finally:
                ui.terminate()
