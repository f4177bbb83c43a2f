"""Whole processes that start with nothing compiled."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import segment

COMMAND = [
    sys.executable,
    "-m",
    "segment",
    segment.SAMPLES["coffee"],
    "--method",
    "kmeans",
    "-k",
    "3",
]


def start(output, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [*COMMAND, "-o", output],
        cwd=output.parent,
        env=inherited | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def messages(process):
    text = process.communicate()[1]
    assert process.returncode == 0, text
    return text


def test_eight_processes_share_an_empty_cache(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    processes = [start(tmp_path / str(index), **cache) for index in range(8)]
    assert any("compil" in text for text in [messages(process) for process in processes])
    assert messages(start(tmp_path / "8", **cache)) == ""
    assert len({path.read_bytes() for path in tmp_path.glob("?/coffee_labels.png")}) == 1


def test_it_runs_with_nowhere_to_keep_a_cache(tmp_path):
    """A file in a folder's place stops even root from writing there."""
    package = tmp_path / "segment"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(segment.__file__).parent, package, ignore=ignored)
    for path in package.rglob("__init__.py"):
        path.with_name("__pycache__").touch()
    home = str(package / "__pycache__")
    assert "compil" in messages(start(tmp_path / "results", HOME=home, XDG_CACHE_HOME=home))
    assert (tmp_path / "results" / "coffee_labels.png").exists()
