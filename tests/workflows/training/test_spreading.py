"""What a launcher's jobs do for a sweep. tests/system/test_cluster.py has real launchers."""

import shutil

import numpy as np
import pytest
from PIL import Image

from glaucolab.auditing.same_eye import search
from glaucolab.data import inspection
from glaucolab.data.demo import write_demo
from glaucolab.evaluation import features
from glaucolab.workflows.training import spreading


@pytest.mark.parametrize("has_masks", [pytest.param(False, marks=pytest.mark.system), True])
def test_the_jobs_leave_the_runs_no_work_on_single_images(lab, tmp_path, monkeypatch, has_masks):
    data = shutil.copytree(write_demo(tmp_path / "drawn", 24, seed=7, size=96), tmp_path / "data")
    outside = write_demo(tmp_path / "outside", 4, seed=8, size=96)
    for image in list(data.rglob("*.jpg")) if has_masks else ():
        mask = np.pad(np.full((48, 48), 255, np.uint8), 24)
        Image.fromarray(mask).save(image.with_name(f"{image.stem}_mask.png"))
    rows = [f"{image.name},secret-{n}" for n, image in enumerate(data.rglob("*.jpg"))]
    (data / "patients.csv").write_text("\n".join(["image,patient", *rows]))

    for image in data.rglob("*.jpg"):  # as the head start does, before the jobs are dealt
        inspection.Inspector().inspect(image, None)

    in_a_job, done, shared = [], [], []
    for module, name in (
        (inspection, "_measure_image"),
        (search, "find_landmarks"),
        (features, "frame_of"),
    ):
        work = getattr(module, name)

        def noted(*arguments, work=work, name=name):
            done.append((name, bool(in_a_job)))
            return work(*arguments)

        noted.cache_clear = getattr(work, "cache_clear", None)
        monkeypatch.setattr(module, name, noted)

    def run_noting(shares, job, number, run=spreading.Shares.run):
        shared.append((shares.folder / str(number)).read_bytes())
        in_a_job.append(True)
        run(shares, job, number)
        in_a_job.clear()

    monkeypatch.setattr(spreading.Shares, "run", run_noting)
    monkeypatch.setattr(spreading, "SHARE", 10)
    masks = ["data.masks='{stem}_mask.png'"] if has_masks else []
    in_this_process = "hydra/launcher=joblib", "hydra.launcher.n_jobs=1"
    lab.run(*in_this_process, "seed=0,1", f"data.test_path={outside}", *masks, data=data)

    assert {was_in_a_job for _, was_in_a_job in done} == {True}
    assert done.count(("find_landmarks", True)) == 28
    assert done.count(("frame_of", True)) == 28 + 24 * has_masks
    assert len(shared) == 6
    assert not any(b"secret" in share for share in shared)
