"""Whole processes on a small photo, where the wait is imports and compilation.

python -m benchmarks.startup
"""

import compileall
import os
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import segment
from benchmarks.common import heading, row, seconds

SCRIPT = """
import sys, numpy, PIL.Image, sklearn.cluster
pixels = numpy.asarray(PIL.Image.open(sys.argv[1]))
labels = sklearn.cluster.KMeans(3, random_state=0).fit_predict(pixels.reshape(-1, 3))
PIL.Image.fromarray(labels.reshape(pixels.shape[:2]).astype("uint8")).save(sys.argv[2])
"""
MAIN = ["--dims", "0,0,1", "--alpha", "0.02"]


def main(folder):
    photo, numbers = segment.SAMPLES["coffee"], count()

    def python(*arguments, **environment):
        command = [sys.executable, *arguments]
        subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)

    def command(flags, **environment):
        output = folder / str(next(numbers))
        python("-m", "segment", photo, *flags, "-o", output, **environment)

    def cold(flags):
        command(flags, NUMBA_CACHE_DIR=str(folder / f"cache{next(numbers)}"))

    compileall.compile_dir(Path(segment.__file__).parent, quiet=1)
    peer = seconds(lambda: python("-c", SCRIPT, photo, folder / "peer.png"), 7)
    heading("Process", "seconds", "scikit-learn script / this")
    row("scikit-learn k-means script", peer, 1.0)
    for name, run, repeat in [
        ("--help", lambda: python("-m", "segment", "--help"), 7),
        ("main command", lambda: command(MAIN), 7),
        ("automatic", lambda: command([]), 7),
        ("main command, very first run", lambda: cold(MAIN), 1),
        ("automatic, very first run", lambda: cold([]), 1),
    ]:
        took = seconds(run, repeat)
        row(name, took, peer / took)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
