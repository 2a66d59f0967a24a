"""Which process writes a run, so that one left behind by `kill -9` can be told from a live one."""

import json
import os
import socket

import psutil


def this_process() -> str:
    return json.dumps(
        {
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "started": psutil.Process().create_time(),
            "slurm_job": os.environ.get("SLURM_JOB_ID"),
            "slurm_restarts": int(os.environ.get("SLURM_RESTART_COUNT", 0)),
        }
    )


def is_dead(owner: str) -> bool:
    """True only when it is certain: a process on another machine counts as alive."""
    them, us = json.loads(owner), json.loads(this_process())
    if them["slurm_job"] == us["slurm_job"] and them["slurm_restarts"] < us["slurm_restarts"]:
        return True  # We are that job, requeued.
    if them["host"] != us["host"]:
        return False
    try:
        process = psutil.Process(them["pid"])
        pid_was_reused = abs(process.create_time() - them["started"]) > 5
        return bool(pid_was_reused or process.status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
