"""A real Dask scheduler and worker processes, started as the manual says, on loopback only."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PATIENCE = 120


def wait_until(condition, complaint):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, complaint
        time.sleep(0.05)


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.processes = []

    def __enter__(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(file))
        try:
            wait_until(lambda: file.exists() and file.read_text().endswith("}"), "no scheduler")
        except BaseException:
            self.__exit__()
            raise
        self.address = json.loads(file.read_text())["address"]
        return self

    def __exit__(self, *error):
        for process in self.processes:
            process.kill()
            process.wait()

    def living(self):
        return [process for process in self.processes[1:] if process.poll() is None]

    def add_workers(self, count, *flags):
        """Start one-thread workers, and return their processes once they have joined."""
        from distributed import Client

        flags = ("--nthreads", "1", "--no-nanny", "--local-directory", str(self.folder), *flags)
        workers = [self._start("worker", self.address, *flags) for _ in range(count)]
        with Client(self.address, timeout=PATIENCE, set_as_default=False) as client:

            def are_known():
                """Go by process id: a count could take a dead worker for a new one."""
                pids = client.run(os.getpid, on_error="return").values()
                return set(pids) == {process.pid for process in self.living()}

            wait_until(are_known, "the workers did not join")
        return workers

    def _start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
            cwd=self.folder,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process
