import os
import time
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest

from glaucolab.imaging import examination
from glaucolab.model.storage.runtime.manifest import Manifest
from glaucolab.workflows import image_rows, measuring, resuming
from glaucolab.workflows.models.predicting import _resumable, predictions


@pytest.fixture
def looks(tmp_path, monkeypatch):
    """Gains an item for each of `eyes` that is examined, in jobs that are long from two images."""
    monkeypatch.setenv("GLAUCOLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(resuming, "LONG", 2)
    monkeypatch.setattr(image_rows, "IMAGES_PER_CORE", 2)
    seen, find = [], examination.photograph_in

    def counting(rgb):
        if len(rgb) == 160:  # A model also looks at its test vectors, which are larger.
            seen.append(rgb)
        return find(rgb)

    monkeypatch.setattr(examination, "photograph_in", counting)
    return seen


@pytest.fixture
def files(eyes, put):
    first, *rest = (file.read_bytes() for file in sorted(eyes.rglob("*.jpg"))[:5])
    return [put(f"{n}.jpg", content=each) for n, each in enumerate([first, b"no image", *rest])]


def scored(files):
    return predictions(files, "builtin")


def measured(files, **options):
    return measuring._parts(measuring._plan(measuring.Request(files, **options)))


@pytest.mark.parametrize(("job", "again"), [(scored, 4), (measured, 3)])
def test_a_stopped_job_goes_on_and_keeps_nothing_at_its_end(
    looks, files, eyes, tmp_path, job, again
):
    stopped = job(files)
    next(stopped), next(stopped), stopped.close()

    files[3].write_bytes(max(eyes.rglob("*.jpg")).read_bytes())
    looks.clear()
    resumed = pd.concat(job(files))
    assert len(looks) == again  # the last two, and the changed file or its whole part
    assert not list(tmp_path.glob("cache/arrays/*"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resuming, "LONG", 100)
        pd.testing.assert_frame_equal(resumed, pd.concat(job(files)), check_exact=True)


def test_rows_that_were_kept_cost_no_mask(looks, files, tmp_path):
    stopped = measured(files)
    next(stopped), stopped.close()
    list(measured(files, masks=tmp_path / "masks"))
    assert len(list(tmp_path.glob("masks/*.png"))) == 5


@pytest.mark.parametrize("job", [scored, measured])
def test_a_job_that_ends_leaves_the_rows_of_one_on_other_images(looks, files, job):
    stopped = job(files[:4])
    next(stopped), next(stopped), stopped.close()
    list(job(files[4:]))
    looks.clear()
    assert (len(pd.concat(job(files[:4]))), len(looks)) == (4, 0)


@pytest.mark.parametrize(("days", "left"), [(6, 1), (8, 0)])
def test_the_rows_of_an_abandoned_job_go_after_a_week(looks, files, tmp_path, days, left):
    stopped = scored(files)
    next(stopped), stopped.close()
    (rows,) = tmp_path.glob("cache/arrays/*/*")
    os.utime(rows, (time.time() - days * 24 * 3600,) * 2)
    list(measured(files[:2]))
    assert len(list(tmp_path.glob("cache/arrays/*"))) == left


def test_no_model_gets_the_answers_of_another_with_the_same_manifest(looks, put):
    """Two models of format 1 that differ only in their thresholds have the same."""

    def first_answer(threshold):
        parts = put(f"{threshold}/detector.skops", content=str(threshold))
        manifest = Manifest(parts.parent, {"format": 1, "outputs": {"threshold": "Float64"}})
        rows = pd.DataFrame({"threshold": [threshold]})
        model = SimpleNamespace(manifest=manifest, is_demo=False, answer=lambda *_, **__: rows)
        with suppress(KeyboardInterrupt), _resumable(model, resuming.LONG) as answer:
            given = answer([b"eye"], [])
            raise KeyboardInterrupt
        return given["threshold"].item()

    assert (first_answer(0.5), first_answer(0.2)) == (0.5, 0.2)
