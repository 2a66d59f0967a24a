"""A user's descriptor that notes each frame that it describes, and can be made to stall."""

import itertools
import os
import time
import zlib
from pathlib import Path

from glaucolab.descriptors import Descriptor

PATIENCE = 100  # frames that it describes while the lab's gate is shut

_frames = itertools.count()


class Tallying(Descriptor):
    def describe(self, frame):
        lab = Path(os.environ["LAB"])
        while (lab / "gate").exists() and next(_frames) >= PATIENCE:
            (lab / f"waiting-{os.getpid()}").touch()
            time.sleep(0.05)
        with (lab / "described").open("a") as tally:
            print(zlib.crc32(frame.rgb), os.environ.get("SLURM_JOB_ID", os.getpid()), file=tally)
        return frame.rgb.mean(axis=(0, 1))
