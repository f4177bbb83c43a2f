"""Works the panel's real widgets as a user would, and waits for what follows."""

import time

import numpy as np
import pytest

pytest.importorskip("napari", reason="the panel needs the napari extra")

from qtpy.QtCore import QEvent, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QLineEdit, QScrollArea
from segment_napari.runner import Runner

RED, GREEN, BLUE = (150, 30, 30), (60, 170, 70), (150, 180, 250)  # from dark to light


def scene(height=90, width=120, seed=0):
    """Return three upright bands of colour with a few specks, and the id of each band."""
    random = np.random.default_rng(seed)
    truth = np.broadcast_to(np.arange(width) * 3 // width + 1, (height, width)).astype(np.uint8)
    pixels = np.array([RED, GREEN, BLUE])[truth - 1] + random.normal(0, 3, (height, width, 3))
    specks = random.random((height, width)) < 0.003
    pixels[specks] = random.integers(0, 256, (specks.sum(), 3))
    return pixels.clip(0, 255).astype(np.uint8), truth


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the panel did not get there in time"
        pump()


def pump(turns=1):
    for _ in range(turns):
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.002)


def clear(viewer):
    """Remove every layer, and draw the empty canvas.

    Under Mesa, napari itself can crash if an image is added before that has happened.
    """
    viewer.layers.clear()
    viewer.window._qt_viewer.canvas.native.repaint()
    pump()


def settle(panel):
    """Wait until no work is left, and none starts in the next few turns of the event loop."""
    runners = panel.findChildren(Runner)
    idle = 0
    while idle < 3:
        pump()
        if any(runner.busy for runner in runners):
            idle = 0
            wait_until(lambda: not any(runner.busy for runner in runners))
        idle += 1


def reveal(panel, widget):
    for area in panel.tabs.findChildren(QScrollArea):
        if area.isAncestorOf(widget):
            panel.tabs.setCurrentWidget(area)


def press(panel, button, *, wait=True):
    reveal(panel, button)
    assert button.isEnabled(), f"{button.text()} is greyed out"
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)
    if wait:
        settle(panel)


def choose(panel, choices, value):
    assert choices.isEnabled()
    choices.setCurrentIndex(choices.values.index(value))
    settle(panel)


def type_in(panel, field, text):
    assert field.isEnabled()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    settle(panel)


def click_class(panel, label):
    table = panel.classes.table
    place = table.visualItemRect(table.item(panel.classes.labels.index(label), 0)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place)
    pump()


def rename(panel, label, name):
    table = panel.classes.table
    table.editItem(table.item(panel.classes.labels.index(label), 0))
    type_in(panel, [each for each in table.findChildren(QLineEdit) if each.isVisible()][-1], name)


def table_of(panel):
    """Return the class table's name, share and area, as shown."""
    table = panel.classes.table
    return [[table.item(row, at).text() for at in (0, 2, 3)] for row in range(table.rowCount())]


def labels_of(panel):
    return panel.session.layers.classes.data
