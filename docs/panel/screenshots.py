"""Take the screenshots of panel.md from a real viewer on a small laptop's screen.

xvfb-run -a -s "-screen 0 1366x768x24" python docs/panel/screenshots.py
"""

import sys
import time
from pathlib import Path

from PIL import Image
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication
from segment_napari.launch import open_viewer
from segment_napari.runner import Runner

import segment

FOLDER = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
WINDOW = 1280, 700  # what a title bar and a task bar leave of 768 pixels
DABS = {1: [(60, 90), (330, 40), (120, 540)], 2: [(290, 190), (120, 130)], 3: [(150, 290)]}


def settle(panel):
    runners = panel.findChildren(Runner)
    quiet_since = time.monotonic()
    while time.monotonic() - quiet_since < 0.5:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.01)
        if any(runner.busy for runner in runners):
            quiet_since = time.monotonic()


def shoot(panel, name, tab, *, whole=True):
    panel.tabs.setCurrentIndex(tab)
    settle(panel)
    picture = Image.fromarray(panel.viewer.screenshot(canvas_only=False, flash=False)[..., :3])
    if not whole:
        corner = panel.mapTo(panel.window(), panel.rect().topLeft())
        left, top = corner.x(), corner.y()
        picture = picture.crop((left, top, left + panel.width(), top + panel.height()))
    picture.save(FOLDER / f"{name}.webp", quality=90)


def main():
    viewer = open_viewer([segment.SAMPLES["tissue"]])
    viewer.theme = "dark"
    viewer.window.resize(*WINDOW)
    (panel,) = viewer.window.dock_widgets.values()
    settle(panel)
    viewer.reset_view()
    panel.segment.click()
    settle(panel)
    panel.classes.add.click()
    settle(panel)
    panel.adjust.trim.box.setValue(1)
    shoot(panel, "adjust", 0)
    shoot(panel, "pick", 1, whole=False)
    shoot(panel, "save", 4, whole=False)

    viewer.theme = "light"
    viewer.layers.clear()
    settle(panel)
    viewer.open_sample("segment-colour", "coffee")
    panel.adjust.reset.click()
    settle(panel)
    panel.paint.define.click()
    strokes = viewer.layers.selection.active
    for label, places in DABS.items():
        for place in places:
            strokes.paint(place, label)
    settle(panel)
    for row, name in enumerate(["table", "saucer", "coffee"]):
        panel.classes.table.item(row, 0).setText(name)
    shoot(panel, "paint", 2)
    panel.measure.draw.click()
    viewer.layers.selection.active.add_lines([[(220, 78), (220, 480)]])
    panel.measure.length.setText("120")
    panel.measure.length.editingFinished.emit()
    panel.classes.table.selectRow(0)
    panel.classes.background.click()
    settle(panel)
    panel.classes.table.selectRow(2)
    shoot(panel, "measure", 3)
    viewer.close()


if __name__ == "__main__":
    main()
