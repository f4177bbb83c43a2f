"""From a change in the panel to new labels, and the longest stall of the GUI thread.

xvfb-run -a python -m benchmarks.panel

The canvas is not redrawn: without a graphics card that takes longer than all the rest, and it is
napari's. A stall is one turn of the event loop, with all that napari does at the panel's request.
"""

import gc
import time
from itertools import cycle
from statistics import median

import cv2
import numpy as np
from qtpy.QtWidgets import QApplication
from segment_napari.launch import open_viewer
from segment_napari.runner import Runner

import segment

SIZES = {"2 MP": (1730, 1156), "24 MP": (6000, 4000)}
REPEATS = 6


def photo(size):
    pixels = cv2.resize(segment.read_image(segment.SAMPLES["coffee"]).pixels, size)
    return cv2.add(pixels, np.random.default_rng(0).integers(0, 5, pixels.shape, np.uint8))


def timed(panel, action):
    """Return the milliseconds to the first labels and to the last, and the longest stall."""
    session, runners = panel.session, panel.findChildren(Runner)
    shown = []

    def note(_):
        shown.append(time.perf_counter())

    for signal in (session.runner.previewed, session.runner.finished):
        signal.connect(note)
    start = time.perf_counter()
    action()
    stall, idle = time.perf_counter() - start, 0
    while idle < 10:
        before = time.perf_counter()
        QApplication.processEvents()
        stall = max(stall, time.perf_counter() - before)
        time.sleep(0.001)
        idle = 0 if any(runner.busy for runner in runners) else idle + 1
    for signal in (session.runner.previewed, session.runner.finished):
        signal.disconnect(note)
    shown = shown or [start]
    return 1e3 * (shown[0] - start), 1e3 * (shown[-1] - start), 1e3 * stall


def changes(panel):
    """Yield the name of each change, and a function that makes it afresh at every call."""

    def alternate(choices, values):
        values = cycle(values)
        return lambda: choices().setCurrentIndex(choices().values.index(next(values)))

    steps, buttons = cycle(range(10, 40, 3)), cycle((panel.classes.add, panel.classes.remove))
    yield "trim", lambda: panel.adjust.trim.slider.setValue(next(steps))
    yield "shape", alternate(lambda: panel.classes.shape_of(1), (0, 1))
    yield "add or remove a class", lambda: next(buttons).click()
    yield "colour space", alternate(lambda: panel.adjust.space, ("lab", "rgb"))
    yield "method", alternate(lambda: panel.adjust.method, ("kmeans", "subspace"))
    timed(panel, panel.paint.correct.click)
    strokes, random = panel.session.strokes.layer, np.random.default_rng(0)
    yield "brush dab", lambda: strokes.paint(random.random(2) * strokes.data.shape, 1)


def peer(pixels):
    """Return the milliseconds of OpenCV's k-means, fitted to 32,768 pixels and applied to all."""
    start = time.perf_counter()
    points = pixels.reshape(-1, 3).astype(np.float32)
    stop = cv2.TERM_CRITERIA_MAX_ITER, 30, 0
    centres = cv2.kmeans(points[:: len(points) >> 15], 3, None, stop, 1, cv2.KMEANS_PP_CENTERS)[2]
    (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
    return 1e3 * (time.perf_counter() - start)


def main():
    viewer = open_viewer()
    (panel,) = viewer.window.dock_widgets.values()
    viewer.window._qt_viewer.canvas.native.setUpdatesEnabled(False)
    gc.freeze()  # as segment gui does
    print(f"Milliseconds; times are medians of {REPEATS}, and a stall is the longest of all.")
    print(f"{'':30}{'first':>7}{'whole':>7}{'stall':>7}{'k-means / whole':>17}")
    for size, shape in SIZES.items():
        pixels = photo(shape)
        viewer.layers.clear()
        panel.adjust.reset.click()
        timed(panel, lambda: None)
        viewer.add_image(pixels)
        timed(panel, lambda: None)
        rows = {"Segment (adds layers)": [timed(panel, panel.segment.click)]}
        timed(panel, lambda: panel.session.ask(segment.Settings(dims=(1, 1, 1), alpha=0.02)))
        for name, change in changes(panel):
            rows[name] = [timed(panel, change) for _ in range(REPEATS + 2)][2:]
        theirs = min(peer(pixels) for _ in range(2))
        for name, runs in rows.items():
            first, whole, stall = zip(*runs, strict=True)
            figures = f"{median(first):7.0f}{median(whole):7.0f}{max(stall):7.0f}"
            print(f"{size:6} {name:23}{figures}{theirs / median(whole):17.1f}")
    viewer.close()


if __name__ == "__main__":
    main()
