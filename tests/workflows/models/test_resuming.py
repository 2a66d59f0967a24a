import pandas as pd
import pytest

from glaucolab.model.trained import TrainedModel
from glaucolab.workflows import image_rows
from glaucolab.workflows.models import resuming
from glaucolab.workflows.models.predicting import predictions


@pytest.fixture
def scored(tmp_path, monkeypatch):
    """The files that a model has looked at, in jobs that are long from two images."""
    monkeypatch.setenv("GLAUCOLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(resuming, "LONG", 2)
    monkeypatch.setattr(image_rows, "IMAGES_PER_CORE", 2)
    files, look = [], TrainedModel._look
    monkeypatch.setattr(TrainedModel, "_look", lambda m, file: files.append(file) or look(m, file))
    return files


def test_a_stopped_job_goes_on_and_keeps_nothing_once_it_is_done(scored, eyes, put, tmp_path):
    images = [file.read_bytes() for file in sorted(eyes.rglob("*.jpg"))[:6]]
    contents = [images[0], b"no image", *images[1:5]]
    files = [put(f"{number}.jpg", content=content) for number, content in enumerate(contents)]
    stopped = predictions(files, "builtin")
    next(stopped), next(stopped), stopped.close()

    files[3].write_bytes(images[5])
    scored.clear()
    resumed = pd.concat(predictions(files, "builtin"))
    assert [file for file in scored if file in images] == [images[1], images[5], *images[3:5]]
    assert not list(tmp_path.glob("cache/arrays/*"))
    afresh = pd.concat(predictions(files, "builtin"))
    pd.testing.assert_frame_equal(resumed, afresh, check_exact=True)
