import subprocess
import sys

import pytest

from glaucolab._core.parallel import cores
from glaucolab.data import head_start, inspection


@pytest.mark.skipif(cores() < 2, reason="needs a spare core")
def test_what_it_has_inspected_is_not_decoded_again(put, load, tmp_path, monkeypatch):
    put("glaucoma/a.png", "normal/b.png")
    put("normal/0 broken.jpg", content=b"no image")
    monkeypatch.setenv("GLAUCOLAB_CACHE", str(tmp_path / ".cache"))
    with head_start.head_start(str(tmp_path)):
        assert head_start._running[0].wait(120) == 0
    decoded, measure = [], inspection._measure_image
    monkeypatch.setattr(inspection, "_measure_image", lambda f: decoded.append(f) or measure(f))
    assert load(on_error="skip").names == ["glaucoma/a.png", "normal/b.png"]
    assert decoded == [b"no image"]


def test_it_ends_with_its_block_and_with_a_command_that_is_killed(eyes, tmp_path, monkeypatch):
    monkeypatch.setenv("GLAUCOLAB_CACHE", str(tmp_path))
    with head_start.head_start(str(eyes)):
        (process,) = head_start._running
    assert process.poll() is not None
    subprocess.run([sys.executable, "-m", head_start.__name__, eyes], input=b"", check=True)
    assert not list(tmp_path.iterdir())
