"""Fit and label beside faiss, OpenCV, scikit-learn and, where R has tclust, rlg.

python -m benchmarks.peers [PHOTO ...]

The peers get their float32 points for free, and run with their default effort.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import faiss
import numpy as np
from PIL import Image
from sklearn.cluster import KMeans

import segment
from benchmarks.common import heading, photo, row, seconds

MAIN = {"dims": (0, 0, 1), "alpha": 0.02}
RLG = """
if (!requireNamespace("tclust", quietly = TRUE)) quit(status = 1)
file <- commandArgs(TRUE)[1]
x <- matrix(as.numeric(readBin(file, "raw", file.size(file))), ncol = 3, byrow = TRUE)
set.seed(1)
took <- system.time(fit <- tclust::rlg(
  x, d = c(0, 0, 1), alpha = 0.02, nstart = 50, niter1 = 10, niter2 = 100, nkeep = 10))
cat(took[["elapsed"]], fit$obj / sum(fit$cluster > 0))
"""
MEMORY = """
import sys, numpy, segment
from benchmarks.common import peak_megabytes
segment.segment_image(segment.SAMPLES["coffee"], dims=(0, 0, 1), alpha=0.02)
before = peak_megabytes()
result = segment.segment_image(sys.argv[1], dims=(0, 0, 1), alpha=0.02)
print((peak_megabytes() - before) * 2**20 / result.image.pixels.nbytes)
"""


def with_faiss(points):
    kmeans = faiss.Kmeans(3, 3)
    kmeans.train(points)
    return kmeans.index.search(points, 1)[1]


def with_opencv(points):
    criteria = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 10, 1.0)
    return cv2.kmeans(points, 3, None, criteria, 1, cv2.KMEANS_PP_CENTERS)[1]


def with_scikit_learn(points):
    return KMeans(3, random_state=0).fit(points).labels_


def within(points, labels):
    """Return the k-means objective of `labels`, on every pixel."""
    members = [points[labels.ravel() == label] for label in np.unique(labels)]
    return sum(each.var(axis=0, dtype=float).sum() * len(each) for each in members) / len(points)


def rlg(pixels):
    """Return rlg's seconds and objective, or None without R and tclust."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        pixels.tofile(Path(folder, "pixels"))
        Path(folder, "rlg.R").write_text(RLG)
        done = subprocess.run(["Rscript", "rlg.R", "pixels"], cwd=folder, capture_output=True)
    return None if done.returncode else tuple(map(float, done.stdout.split()[-2:]))


def compare(path, megapixels):
    pixels = photo(path, megapixels)
    points = pixels.reshape(-1, 3).astype(np.float32)
    repeat = 15 if megapixels < 1 else 3
    runs = {
        "faiss": partial(with_faiss, points),
        "cv2.kmeans": partial(with_opencv, points),
        "scikit-learn": partial(with_scikit_learn, points),
        "segment, k-means": lambda: segment.segment_image(pixels, method="kmeans", k=3).labels,
    }
    measured = {}
    for name, run in runs.items():
        objective = within(points, run())
        time.sleep(0.3)  # a peer's idle threads spin for a while
        measured[name] = seconds(run, repeat), objective
    fastest = min(took for took, _ in list(measured.values())[:3])

    plain = {**MAIN, "trim": "colour", "refine": "none"}
    for name, keywords in {"segment, main command": MAIN, "segment, as rlg": plain}.items():
        run = partial(segment.segment_image, pixels, **keywords)
        measured[name] = seconds(run, repeat + 1), run().model.objective
    if megapixels < 1 and (reference := rlg(pixels)):
        measured["rlg"] = reference

    heading(
        f"{Path(path or 'sample').name}, {megapixels} MP", "ms", "fastest peer / this", "objective"
    )
    for name, (took, objective) in measured.items():
        row(name, took * 1e3, f"{fastest / took:.3g}", objective)
    if "rlg" in measured:
        print(
            f"\nrlg / main command: {measured['rlg'][0] / measured['segment, main command'][0]:.0f}"
        )


def memory(path):
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.jpg")
        Image.fromarray(photo(path, 24)).save(large, quality=90)
        ratio = float(subprocess.check_output([sys.executable, "-c", MEMORY, large]))
    print(f"\nPeak memory at 24 MP, reading included: {ratio:.2f} times the decoded image")


if __name__ == "__main__":
    for each in sys.argv[1:] or [None]:
        compare(each, 0.4)
        compare(each, 12)
        memory(each)
