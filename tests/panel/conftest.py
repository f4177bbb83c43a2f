import gc
import os
import sys
import threading

import pytest

import segment


@pytest.fixture(scope="session")
def window(tmp_path_factory):
    """One real viewer for all tests, with settings of its own."""
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        pytest.skip("the panel needs a display; run the tests under xvfb-run -a")
    napari = pytest.importorskip("napari", reason="the panel needs the napari extra")
    from napari.settings import get_settings

    get_settings()._config_path = tmp_path_factory.mktemp("napari") / "settings.yaml"
    viewer = napari.Viewer()
    viewer.window.resize(900, 700)
    gc.freeze()  # napari collects garbage whenever a layer is removed
    yield viewer
    gc.unfreeze()
    viewer.close()


@pytest.fixture
def messages(window, monkeypatch):
    """The notifications shown, as (severity, text). A fault of the program fails the test."""
    from napari.utils.notifications import ErrorNotification, notification_manager

    shown, faults = [], []

    def dispatch(notification):
        if isinstance(notification, ErrorNotification):
            faults.append(notification.exception)
        shown.append((str(notification.severity), notification.message))

    monkeypatch.setattr(notification_manager, "dispatch", dispatch)
    yield shown
    for fault in faults:
        raise fault


@pytest.fixture
def viewer(window, messages):
    from panel_driver import clear

    yield window
    clear(window)


@pytest.fixture
def panel(viewer):
    from panel_driver import pump
    from segment_napari import PANEL, PLUGIN

    _, panel = viewer.window.add_plugin_dock_widget(PLUGIN, PANEL)
    pump()
    yield panel
    if panel.parent() is not None:
        viewer.window.remove_dock_widget(panel)
    panel.deleteLater()
    pump()


@pytest.fixture
def pixels():
    from panel_driver import scene

    return scene()[0]


@pytest.fixture
def segmented(panel, viewer, pixels):
    """The panel after Segment was pressed on the three bands."""
    from panel_driver import press

    viewer.add_image(pixels, name="bands")
    press(panel, panel.segment)
    return panel


class Gate:
    """Holds the worker inside one of the library's functions."""

    def __init__(self, monkeypatch):
        self.entered, self.opened = threading.Event(), threading.Event()
        self._monkeypatch = monkeypatch

    def before(self, name):
        function = getattr(segment, name)

        def held(*arguments, **keywords):
            self.thread = threading.current_thread()
            self.entered.set()
            self.opened.wait()
            return function(*arguments, **keywords)

        self._monkeypatch.setattr(segment, name, held)


@pytest.fixture
def gate(monkeypatch):
    gate = Gate(monkeypatch)
    yield gate
    gate.opened.set()


@pytest.fixture
def answer(monkeypatch, window):
    """Answers the next file dialogs with these paths."""
    from qtpy.QtWidgets import QFileDialog

    paths = []
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: paths.pop(0))
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (paths.pop(0), ""))
    return lambda *given: paths.extend(map(str, given))
