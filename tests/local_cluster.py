"""A real Dask scheduler and worker processes, started as the manual says, on loopback only."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.processes = []

    def __enter__(self):
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(file))
        deadline = time.monotonic() + 60
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        return self

    def __exit__(self, *error):
        for process in self.processes:
            process.kill()
            process.wait()

    def add_workers(self, count, *flags):
        """Start one-thread workers, and return their processes once they have joined."""
        from distributed import Client

        flags = ("--nthreads", "1", "--no-nanny", "--local-directory", str(self.folder), *flags)
        workers = [self._start("worker", self.address, *flags) for _ in range(count)]
        with Client(self.address, set_as_default=False) as client:
            alive = sum(process.poll() is None for process in self.processes[1:])
            client.wait_for_workers(alive, timeout=60)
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
