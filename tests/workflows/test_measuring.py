"""`measure` and `agreement`, on generated eyes and on masks whose shapes are known."""

import io
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image, PngImagePlugin

import glaucolab
from glaucolab import UserError, cli
from glaucolab.data.demo import anatomy, demo_eye
from glaucolab.imaging import examination
from glaucolab.report.overlay import CUP_COLOUR, DISC_COLOUR
from glaucolab.workflows import image_rows, measuring

COLUMNS = (
    "image,status,eye,quality,disc_x,disc_y,disc_width,disc_height,vertical_cdr,horizontal_cdr,"
    "area_cdr,rim_inferior,rim_superior,rim_nasal,rim_temporal,rim_narrowest"
)
SIZE = 256
EYES = {"a": demo_eye(1, False, SIZE), "b": demo_eye(2, True, SIZE)}


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for stem, rgb in EYES.items():
        save(f"photos/{stem}.jpg", rgb)


def save(name, pixels, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name, quality=95, **options)


def command(*arguments):
    return CliRunner().invoke(cli.glaucolab, arguments, catch_exceptions=False).stdout


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def boxes(cup_height, levels=(0, 128, 255)):
    """A disc of 80 x 100 pixels about (129.5, 119.5), with a cup 20 wide."""
    classes = np.zeros((SIZE, SIZE), int)
    classes[70:170, 90:170], classes[90 : 90 + cup_height, 120:140] = 1, 2
    return np.uint8(levels)[classes]


def test_the_command_writes_its_columns_and_nothing_else_with_no_mlflow():
    before = everything()
    script = "import sys, glaucolab.cli as c; c.main(); assert 'mlflow' not in sys.modules"
    text = subprocess.check_output([sys.executable, "-c", script, "measure", "photos"], text=True)
    assert text.partition("\n")[0] == COLUMNS
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(text), dtype={"eye": "str"}), glaucolab.measure("photos")
    )
    assert everything() == before


def test_rows_and_masks_are_in_pixels_of_the_upright_original():
    rgb = demo_eye(5, True, 640, whole=True)[40:600]
    _, _, radius, (x, y) = anatomy(np.random.default_rng(5), True, 640, whole=True)
    (turned := Image.Exif())[0x0112] = 6
    save("turned.jpg", np.rot90(rgb), exif=turned)
    (row,) = glaucolab.measure("turned.jpg", masks="masks").itertuples()
    assert (row.disc_x, row.disc_y) == pytest.approx((x, y - 40), abs=0.2 * radius)
    assert row.disc_width == pytest.approx(2 * radius, rel=0.2)

    mask = np.array(Image.open("masks/turned.png"))
    assert (mask.shape, np.unique(mask).tolist()) == ((560, 640), [0, 128, 255])
    disc_rows, cup_rows = (mask > 0).any(axis=1).sum(), (mask == 255).any(axis=1).sum()
    assert disc_rows == pytest.approx(row.disc_height, abs=1.1)
    assert cup_rows / disc_rows == pytest.approx(row.vertical_cdr, abs=0.02)


def test_an_overlay_shows_both_outlines():
    glaucolab.measure("photos/b.jpg", overlays="overlays")
    picture = np.array(Image.open("overlays/b.png"), int)
    heights = [
        np.ptp(np.nonzero(abs(picture - colour).sum(axis=2) < 150)[0])
        for colour in (CUP_COLOUR, DISC_COLOUR)
    ]
    ratio = glaucolab.measure("photos/b.jpg").vertical_cdr[0]
    assert heights[0] / heights[1] == pytest.approx(ratio, abs=0.02)


def test_the_overlay_of_a_dim_photograph_is_brightened():
    save("dim.png", EYES["b"] // 5 * 2)
    glaucolab.measure("dim.png", overlays="overlays")
    assert np.median(np.array(Image.open("overlays/dim.png"))[200:300, 200:300, 0]) > 170


def test_what_cannot_be_measured_keeps_its_row_and_loses_its_earlier_mask():
    shutil.copy("photos/a.jpg", "photos/=c.jpg")
    glaucolab.measure("photos", masks="masks")
    Path("photos/=c.jpg").write_bytes(b"")
    save("photos/b.jpg", np.full((SIZE, SIZE, 3), 90, np.uint8))
    with pytest.raises(UserError, match="1 of 3 images could not be read"):
        command("measure", "photos", "--out", "anatomy.csv", "--masks", "masks")
    table = pd.read_csv("anatomy.csv")
    assert table.image.tolist() == ["'=c.jpg", "a.jpg", "b.jpg"]
    assert table.status.tolist() == ["unreadable: the file is empty", "ok", "not a fundus image"]
    assert table.iloc[[0, 2], 2:].isna().all(axis=None)
    assert [path.name for path in Path("masks").iterdir()] == ["a.png"]


def test_an_ungradable_photograph_has_its_quality_but_no_numbers_and_is_not_compared():
    save("photos/b.jpg", EYES["b"][:, :150])
    save("theirs/a.png", boxes(50))
    save("theirs/b.png", boxes(50)[:, :150])
    whole, cut = glaucolab.measure("photos", masks="masks").to_dict("records")
    assert cut["status"] == "ungradable: the disc is cut off"
    assert (whole["status"], np.isnan(cut["quality"])) == ("ok", False)
    assert np.isnan(list(cut.values())[4:]).all()
    assert not Path("masks/b.png").exists()
    assert glaucolab.agreement("photos", "data.masks=theirs").images.tolist() == [1] * 4


def test_a_page_about_a_photograph_moves_the_disc_and_changes_nothing_else():
    rgb = demo_eye(5, True, 640, whole=True)
    save("pages/bare.png", rgb)
    save("pages/page.png", np.pad(rgb, ((200, 300), (100, 60), (0, 0)), constant_values=255))
    bare, page = glaucolab.measure("pages", masks="masks").iloc[:, 4:11].to_numpy()
    assert page - bare == pytest.approx([100, 200, 0, 0, 0, 0, 0], abs=0.01)
    masks = [np.array(Image.open(f"masks/{stem}.png")) for stem in ("bare", "page")]
    assert np.array_equal(masks[0], masks[1][200:-300, 100:-60])


def test_a_doubtful_outline_is_measured_and_flagged(monkeypatch):
    sure, find = glaucolab.measure("photos"), examination.find_outline
    monkeypatch.setattr(examination, "find_outline", lambda *a: replace(find(*a), is_doubtful=True))
    assert glaucolab.measure("photos").equals(sure.assign(status="doubtful outline"))


def test_rows_are_written_as_they_are_measured(monkeypatch):
    monkeypatch.setattr(image_rows, "IMAGES_PER_CORE", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    read, seen = measuring.read_file, []

    def watching(path):
        seen.append(Path("out.csv").exists() and len(pd.read_csv("out.csv")))
        return read(path)

    monkeypatch.setattr(measuring, "read_file", watching)
    command("measure", "photos", "--out", "out.csv")
    assert seen == [0, 1]


def test_its_own_output_is_replaced_and_is_not_measured():
    options = "--out", "anatomy.csv", "--masks", "photos/masks", "--overlays", "overlays"
    command("measure", "photos", *options)
    first = everything()
    command("measure", "photos", *options)
    assert everything() == first
    save("photos/a.jpg", EYES["b"])
    command("measure", "photos", *options)
    for folder in ("photos/masks", "overlays"):
        assert Path(folder, "a.png").read_bytes() == first[Path(folder, "b.png")]


def corrected_mask():
    """By an editor that keeps a file's notes."""
    glaucolab.measure("photos", masks="there")
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", Image.open("there/b.png").text["Software"])
    save("there/b.png", boxes(50), pnginfo=notes)


def remark_in_the_table():
    text = command("measure", "photos")
    Path("there").write_text(text.replace(",ok,", ",checked by hand,", 1))


def link_to_a_photograph():
    Path("there").mkdir()
    Path("there/a.png").symlink_to("../photos/a.jpg")


@pytest.mark.parametrize(
    ("prepare", "options", "message"),
    [
        (list, "--out photos/a.jpg", "left alone"),
        (remark_in_the_table, "--out there", "left alone"),
        (list, "--masks photos", "folder of their own"),
        (lambda: save("photos/c.png", EYES["a"]), "--masks photos", "c.png exists"),
        (lambda: save("there/b.png", boxes(50)), "--masks there", "b.png exists"),
        (lambda: save("there/b_mask.bmp", boxes(50)), "--masks there", "such as b_mask.bmp"),
        (corrected_mask, "--masks there", "b.png exists"),
        (link_to_a_photograph, "--masks there", "left alone"),
        (lambda: glaucolab.measure("photos", masks="there"), "--overlays there", "a.png exists"),
        (list, "--overlays photos/overlays", "take the overlays for photographs"),
        (list, "--masks there --overlays there", "cannot share"),
        (list, "--masks photos/a.jpg/masks", "no folder"),
        (list, "--expert-cups photos", "needs --expert-masks"),
        (list, "--expert-masks nowhere", "--expert-masks: .* neither a folder"),
        (list, "--expert-masks {stem}_mask.png", "gives no image a mask"),
    ],
)
def test_a_refusal_comes_before_any_file_is_touched(prepare, options, message):
    prepare()
    before = everything()
    with pytest.raises(UserError, match=message):
        command("measure", "photos", *options.split())
    assert everything() == before


def test_images_with_one_stem_get_a_mask_each():
    save("photos/later/A.jpg", EYES["b"])
    save("photos/later/c.jpg", EYES["a"])
    save("photos/later/c.bmp", EYES["b"])
    glaucolab.measure("photos", masks="masks")
    masks = {
        p.relative_to("masks").as_posix(): p.read_bytes() for p in Path("masks").rglob("*.png")
    }
    assert masks.keys() == {"a.png", "b.png", "later/A.png", "later/c.jpg.png", "later/c.bmp.png"}
    assert masks["a.png"] == masks["later/c.jpg.png"] != masks["b.png"] == masks["later/A.png"]


def test_experts_masks_are_measured_instead():
    for stem in "cd":
        shutil.copy("photos/a.jpg", f"photos/{stem}.jpg")
    save("photos/a_gt.png", boxes(50, levels=(255, 128, 0)))
    save("photos/b_gt.png", boxes(0))
    save("photos/c_gt.png", boxes(50)[1:])
    table = glaucolab.measure("photos", expert_masks="{stem}_gt.png")
    assert table.iloc[0, 4:11].tolist() == [129.5, 119.5, 80, 100, 0.5, 0.25, 0.125]
    assert table.iloc[1, 4:8].tolist() == [129.5, 119.5, 80, 100]
    assert table.iloc[1, 8:].isna().all()
    assert table.status.tolist() == [
        "ok",
        "no cup in the mask",
        "unreadable: its mask is unusable: c_gt.png, it is 256 x 255, the image 256 x 256",
        "unreadable: it has no mask of its own",
    ]


def test_experts_cups_may_have_files_of_their_own():
    for stem, height in (("a", 0), ("b", 70)):
        save(f"discs/{stem}.png", boxes(height, levels=(0, 255, 255)))
        save(f"cups/{stem}.png", boxes(height, levels=(0, 0, 255)))
    table = glaucolab.measure("photos", expert_masks="discs", expert_cups="cups")
    assert (table.status.tolist(), table.vertical_cdr.tolist()) == (["ok", "ok"], [0, 0.7])
    swapped = glaucolab.measure("photos/b.jpg", expert_masks="cups", expert_cups="discs")
    assert "no smaller than its disc's" in swapped.status[0]


def test_agreement_with_an_expert_who_draws_smaller_cups():
    ours = glaucolab.measure("photos", masks="ours")
    shares = []
    for stem in EYES:
        mask = np.array(Image.open(f"ours/{stem}.png"))
        cup = cv2.erode((mask == 255).astype(np.uint8), np.ones((9, 1)))  # 8 pixels less high
        shares.append(cup.sum() / (mask == 255).sum())
        save(f"theirs/{stem}.png", (mask > 0) + cup)
        save(f"discs/{stem}.png", mask > 0)
    figures = glaucolab.agreement("photos", "data.masks=theirs").set_index("figure")
    gap, cup_dice = (8 / ours.disc_height).mean(), np.mean([2 * s / (1 + s) for s in shares])
    assert figures["mean"].tolist() == pytest.approx([1, cup_dice, gap, gap], abs=0.01)
    assert figures["images"].tolist() == [2] * 4

    text = command("agreement", "photos", "data.masks=discs")
    assert text.splitlines()[2:] == ["Dice, disc   1.000  1.000 to 1.000         2"]
    with pytest.raises(UserError, match="nothing to compare with"):
        glaucolab.agreement("photos")
