"""``segment gui``, and the plugin's manners."""

import ast
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import segment
from segment.cli import gui, main

SESSION = """
import sys
import napari
from qtpy.QtCore import QTimer
from segment.cli import main

run = napari.run

def press_segment_and_leave():
    viewer = napari.current_viewer()
    (panel,) = viewer.window.dock_widgets.values()
    print(panel.image.currentText())
    QTimer.singleShot(0, panel.segment.click)
    QTimer.singleShot(50, viewer.close)
    run()

napari.run = press_segment_and_leave
sys.exit(main(sys.argv[1:]))
"""

WINDOWLESS = """
import sys
sys.path.append(sys.argv[1])
from napari.components import ViewerModel
from panel_driver import QApplication, press, scene, settle
from segment_napari.widgets.panel import Panel

application, viewer = QApplication([]), ViewerModel()
panel = Panel(viewer)
viewer.add_image(scene()[0])
press(panel, panel.segment)
press(panel, panel.paint.define)
viewer.layers[-1].paint((30, 20), 1)
viewer.layers[-1].paint((30, 100), 2)
settle(panel)
print(panel.status.text.text())
"""


def test_it_opens_the_image_and_closes_cleanly_during_a_fit(window, tmp_path, monkeypatch):
    monkeypatch.setenv("NAPARI_CONFIG", str(tmp_path / "settings.yaml"))
    command = [sys.executable, "-c", SESSION, "gui", str(segment.SAMPLES["coffee"])]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert (done.returncode, done.stdout) == (0, "coffee\n"), done.stderr
    assert "Traceback" not in done.stderr


def test_the_panel_works_with_no_screen_and_no_window(tmp_path, monkeypatch):
    pytest.importorskip("napari")
    monkeypatch.setenv("NAPARI_CONFIG", str(tmp_path / "settings.yaml"))
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    command = [sys.executable, "-c", WINDOWLESS, str(Path(__file__).parents[1])]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert (done.returncode, done.stdout) == (0, "2 classes, from your strokes.\n"), done.stderr
    assert "Traceback" not in done.stderr


def test_the_plugins_menu_opens_the_panel(viewer):
    from panel_driver import pump

    menu = viewer.window.plugins_menu
    menu.aboutToShow.emit()
    (action,) = [each for each in menu.actions() if "Segment by colour" in each.text()]
    action.trigger()
    pump()
    (panel,) = viewer.window.dock_widgets.values()
    assert panel.viewer is viewer
    viewer.window.remove_dock_widget(panel)


def test_a_bad_file_gets_one_line_and_no_window(window, tmp_path, capsys):
    assert main(["gui", str(tmp_path / "gone.jpg")]) == 1
    assert capsys.readouterr().err == "segment: gone.jpg: no such file or directory\n"


@pytest.mark.parametrize(("napari", "cause"), [(None, "[napari]"), (True, "needs a display")])
def test_what_is_missing_is_named(monkeypatch, capsys, napari, cause):
    monkeypatch.setattr(gui, "find_spec", lambda name: napari)
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main(["gui"]) == 2
    assert cause in capsys.readouterr().err


def test_the_plugin_uses_public_names_only():
    used = set()
    for path in Path(find_spec("segment_napari").origin).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "segment":
                used.add(node.attr)
            elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "segment":
                used |= {
                    f"{node.module}.{each.name}".removeprefix("segment.") for each in node.names
                }
    assert "fit_cloud" in used
    assert used <= set(segment.__all__)
