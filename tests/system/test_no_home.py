"""As in a container: neither the home nor the cache can be written."""

from .lab import SMALL


def test_the_first_steps_work_and_name_the_variable(lab):
    (lab.folder / "file").touch()  # Nothing can be made below a file, not even by root.
    for name in ("GLAUCOLAB_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME"):
        lab.environment.pop(name, None)
    (scratch := lab.folder / "tmp").mkdir()
    lab.set(HOME=lab.folder / "file/home", TMPDIR=scratch)

    sweep = lab.glaucolab("run", *SMALL, "validation.grouped=false").succeeds()
    assert sweep.err.count("Set GLAUCOLAB_CACHE") == 1
    (run,) = lab.runs()
    scores = lab.predict(lab.images, "--model", f"runs:/{run.info.run_id}/model")
    assert scores["probability"].nunique() > 2
    assert not list(scratch.glob("glaucolab-*"))
