"""napari with the panel open, for ``segment gui``."""

import gc
from collections.abc import Sequence
from pathlib import Path

import napari

from segment_napari import PANEL, PLUGIN, reader


def open_viewer(paths: Sequence[Path] = ()) -> napari.Viewer:
    # Read first, so that a bad file gets its one line before a window opens.
    layers = [layer for path in paths for layer in reader.read(path)]
    viewer = napari.Viewer(title="segment")
    viewer.window.add_plugin_dock_widget(PLUGIN, PANEL)
    for data, keywords, kind in layers:
        getattr(viewer, f"add_{kind}")(data, **keywords)
    return viewer


def run(paths: Sequence[Path]) -> None:
    viewer = open_viewer(paths)
    gc.freeze()  # or each full collection walks all of napari's objects, and stalls the window
    napari.run()
    del viewer
