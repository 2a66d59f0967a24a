"""PostgreSQL, an MLflow server and a Slurm of one node: on loopback, in temporary folders."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import requests

from .processes import PATIENCE, Process, answers, free_port, program

PASSWORD = "hunter2secret"

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
# A requeued job waits until its old credential has expired.
AuthInfo=socket={folder}/munge.socket,cred_expire=20
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MessageTimeout=60
KillWait=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
"""


@contextmanager
def postgres():
    """Yields the URI of an empty database."""
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = Path(program("initdb", *folders)).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)
        options = "--username=mlflow", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"
        with Process([programs / "initdb", "data", *options], user=user, cwd=folder) as initdb:
            initdb.succeeds()
        place = "-h", "127.0.0.1", "-p", str(port := free_port())
        command = programs / "postgres", "-D", "data", *place, "-k", "", "-F"
        with Process(command, user=user, cwd=folder) as server:
            server.until(lambda: _output(programs / "pg_isready", *place), interval=0.2)
            try:
                yield f"postgresql+psycopg2://mlflow:{PASSWORD}@127.0.0.1:{port}/postgres"
            finally:
                server.send(signal.SIGQUIT).wait()  # Unlike a kill, this frees its shared memory.


class TrackingServer:
    """As docs/clusters.md starts it. After a kill, it can start again at the same address."""

    def __init__(self, lab, database):
        self.lab, self.port = lab, free_port()
        self.uri = f"http://someone:{PASSWORD}@127.0.0.1:{self.port}"
        self.artifacts = lab.folder / "artifacts"
        lab.set(
            MLFLOW_BACKEND_STORE_URI=database,
            MLFLOW_DISABLE_TELEMETRY="true",
            MLFLOW_MODEL_CATALOG_URI="",
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        )
        self.start()

    def start(self):
        self.process = self.lab.start(
            *(sys.executable, "-m", "mlflow", "server", "--artifacts-destination", self.artifacts),
            *("--host", "127.0.0.1", "--port", self.port, "--workers", "1"),
            *("--uvicorn-opts", "--lifespan off"),
        )
        # The first request for each store opens it, which is slow.
        for path in "experiments/get?experiment_id=0", "registered-models/search":
            url = f"{self.uri}/api/2.0/mlflow/{path}"
            self.process.until(lambda url=url: answers(url), interval=0.3)


@contextmanager
def flaky_proxy(server, fault):
    """Yields an address for `server`, and the paths whose first request has gone wrong.

    With "lost", the server does what each kind of POST asks, but the first reply becomes a 502.
    With "refused", the 502 comes without the server being asked. With "slow", the first request
    for a run is held up until that run is under way.
    """
    spoilt, under_way = set(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if "Transfer-Encoding" in self.headers:  # How an empty file is sent.
                assert self.rfile.read(5) == b"0\r\n\r\n"
                del self.headers["Transfer-Encoding"]
            is_target = "runs/create" in self.path if fault == "slow" else self.command == "POST"
            if is_first := is_target and self.path not in spoilt:
                spoilt.add(self.path)
            if is_first and fault == "refused":
                return self.send_error(502)
            if is_first and fault == "slow":
                under_way.wait(PATIENCE)
            elif self.command == "PUT":
                under_way.set()
            url = f"http://127.0.0.1:{server.port}{self.path}"
            reply = requests.request(self.command, url, data=body, headers=dict(self.headers))
            if is_first and fault == "lost":
                return self.send_error(502)
            with suppress(ConnectionError):  # The caller has stopped waiting.
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)
            return None

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}", spoilt
        finally:
            under_way.set()
            proxy.shutdown()


class Slurm:
    def __init__(self, stack):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.conf = folder / "slurm.conf"
        self.conf.write_text(
            SLURM_CONF.format(
                host=socket.gethostname().partition(".")[0],
                user=getpass.getuser(),
                folder=folder,
                controller_port=free_port(),
                node_port=free_port(),
            )
        )
        (folder / "spool").mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        command = program("munged"), "--foreground", "--force", f"--socket={folder}/munge.socket"
        stack.enter_context(Process([*command, *files])).until((folder / "munge.socket").exists)

        self._environment = os.environ | {"SLURM_CONF": str(self.conf)}
        for name in "slurmctld", "slurmd":
            self._daemon = stack.enter_context(
                Process([program(name), "-D"], env=self._environment)
            )
        self._daemon.until(lambda: self("sinfo", "--noheader", "--format=%t") == "idle", 0.3)
        stack.callback(self.empty)  # Jobs are no children of the daemons, and would outlive them.

    def __call__(self, name, *arguments):
        return _output(program(name), *arguments, env=self._environment)

    def empty(self):
        self("scancel", "--partition=all")
        self._daemon.until(lambda: not self("squeue", "--noheader"), 0.3)


def _output(*command, **options):
    """None if the command fails."""
    result = subprocess.run(command, capture_output=True, text=True, **options)
    return None if result.returncode else result.stdout.strip()
