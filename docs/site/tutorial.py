"""Follows the tutorial, and renews its output and pictures: `python docs/site/tutorial.py`.

The pictures need the extra `dev` and Chromium.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

DOCS = Path(__file__).parents[1]
PAGE = DOCS / "tutorial.md"
# Their console blocks go on in the tutorial's folder, from where it ends.
SEQUELS = [DOCS / "config.md", DOCS / "registry.md"]
PICTURES = DOCS / "images"
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def follow(page: str, folder: Path) -> str:
    """Run the page's Python and console blocks in `folder`, and return it with today's output."""

    def run(*command: str, may_fail: bool = False) -> str:
        done = subprocess.run(
            command, **inside(folder), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        if done.returncode and not may_fail:
            raise RuntimeError(f"{command[-1]}\nfailed:\n{done.stdout}")
        return done.stdout

    def renew(block: re.Match[str]) -> str:
        if block[1] == "python":
            run(sys.executable, "-c", block[2])
            return block[0]
        commands = re.findall(r"^\$ (.*)", block[2], re.MULTILINE)
        session = "".join(
            f"$ {command}\n" + run("sh", "-c", command, may_fail="\nError:" in block[2])
            for command in commands
        )
        return f"```console\n{session}```"

    return BLOCK.sub(renew, page)


def inside(folder: Path) -> dict:
    """A new user's shell: this installation's commands, and no store or cache but the folder's."""
    variables = {name: value for name, value in os.environ.items() if "MLFLOW" not in name}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    variables |= {"GLAUCOLAB_CACHE": str(folder / "cache"), "PYTHONUNBUFFERED": "1"}
    return {"cwd": folder, "env": variables}


def _save_side_by_side(eyes: list[Path], name: str) -> None:
    sheet = Image.new("RGB", (400 * len(eyes), 400))
    for place, eye in enumerate(eyes):
        sheet.paste(Image.open(eye).resize((400, 400)), (400 * place, 0))
    sheet.save(PICTURES / name, quality=85)


def _save_eyes(folder: Path) -> None:
    pair = ["eye_0.png", "eye_2.png"]
    _save_side_by_side([folder / "new_photos" / name for name in pair], "eyes.jpg")
    _save_side_by_side([folder / "overlays" / name for name in pair], "outlined.jpg")


def _save_roc(folder: Path) -> None:
    (winner,) = re.findall(r"is now version 1: run (\w+)", PAGE.read_text("utf-8"))
    (plots,) = folder.glob(f"mlruns/artifacts/*/{winner}*/artifacts/plots")
    shutil.copyfile(plots / "roc.png", PICTURES / "roc.png")


def _save_leaderboard(folder: Path) -> None:
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", "glaucolab", "ui", "--port", "5077"]
    with subprocess.Popen(command, **inside(folder), stdout=subprocess.PIPE, text=True) as ui:
        try:
            address = next(line.strip() for line in ui.stdout if line.startswith("http://"))
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                tab = browser.new_page(viewport={"width": 1280, "height": 600})
                tab.goto(address)
                tab.locator(".ag-row [col-id='metrics.`kappa`']").first.wait_for(timeout=120_000)
                tab.screenshot(path=PICTURES / "mlflow.png")
        finally:
            ui.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for page in PAGE, *SEQUELS:
            page.write_text(follow(page.read_text("utf-8"), Path(scratch)), "utf-8")
            if page == PAGE:
                _save_eyes(Path(scratch))
                _save_roc(Path(scratch))
                _save_leaderboard(Path(scratch))
