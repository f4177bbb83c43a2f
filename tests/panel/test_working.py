"""What happens while a fit runs, and to what the user has edited."""

import threading

import numpy as np
import pytest
from panel_driver import (
    choose,
    labels_of,
    press,
    pump,
    rename,
    settle,
    table_of,
    wait_until,
)
from segment_napari import fitting

import segment


def start_held_fit(panel, gate, inside="fit_cloud"):
    gate.before(inside)
    panel.adjust.trim.slider.setValue(100)
    wait_until(gate.entered.is_set)


def finish(panel, gate):
    """Let the held fit run to its end, and anything that it sends arrive."""
    gate.opened.set()
    wait_until(panel.session.runner._thread.submit(int).done)
    pump(5)


def test_only_the_newest_request_lands(segmented, gate):
    landed = []
    segmented.session.layers.classes.events.data.connect(lambda: landed.append(True))
    start_held_fit(segmented, gate, "view_cloud")  # the last step, so that this fit ends unaware
    assert gate.thread is not threading.main_thread()
    for steps in (80, 60, 20):
        segmented.adjust.trim.slider.setValue(steps)
    finish(segmented, gate)
    settle(segmented)
    assert len(landed) == 1
    assert segmented.session.outcome.model.settings.alpha == 0.02


def test_a_drag_is_followed_before_the_slider_is_let_go(segmented):
    slider = segmented.adjust.trim.slider
    slider.setSliderDown(True)
    for steps in range(10, 51, 10):
        slider.setValue(steps)
    settle(segmented)
    assert segmented.session.outcome.model.settings.alpha == 0.05
    slider.setSliderDown(False)


def test_cancel_goes_back_to_what_is_shown(segmented, gate):
    before, alpha = labels_of(segmented).copy(), segmented.adjust.trim.box.value()
    start_held_fit(segmented, gate)
    wait_until(segmented.status.cancel.isVisible)
    wait_until(lambda: segmented.status.stage.text() == "Finding the classes")
    press(segmented, segmented.status.cancel)
    finish(segmented, gate)
    np.testing.assert_array_equal(labels_of(segmented), before)
    assert segmented.adjust.trim.box.value() == alpha
    assert not segmented.status.cancel.isVisible()


def test_a_preview_comes_first_and_never_stays(segmented, gate, monkeypatch):
    monkeypatch.setattr(fitting, "PREVIEW_FROM", 1)
    before = labels_of(segmented).copy()
    start_held_fit(segmented, gate, "label_fitted")
    wait_until(lambda: not segmented.session.layers.classes.editable)
    assert (labels_of(segmented) == before).mean() > 0.95
    assert not segmented.save.export.isEnabled()
    segmented.status.cancel.click()
    np.testing.assert_array_equal(labels_of(segmented), before)
    assert segmented.session.layers.classes.editable


def test_renaming_or_deleting_the_result_during_a_fit(segmented, viewer, gate):
    start_held_fit(segmented, gate)
    viewer.layers["bands"].name = "renamed"
    viewer.layers.remove("bands classes")
    finish(segmented, gate)
    settle(segmented)
    assert segmented.image.currentText() == "renamed"
    assert (viewer.layers["renamed classes"].data == 0).mean() == pytest.approx(0.1, abs=0.01)


def test_deleting_the_image_during_a_fit(segmented, viewer, gate, messages):
    before = labels_of(segmented).copy()
    start_held_fit(segmented, gate)
    viewer.layers.remove("bands")
    finish(segmented, gate)
    np.testing.assert_array_equal(viewer.layers["bands classes"].data, before)
    assert not segmented.segment.isEnabled()
    assert (table_of(segmented), messages) == ([], [])


def test_closing_the_panel_during_a_fit(segmented, viewer, gate, messages):
    before = labels_of(segmented).copy()
    start_held_fit(segmented, gate)
    viewer.window.remove_dock_widget(segmented)
    finish(segmented, gate)
    viewer.layers["bands"].data = viewer.layers["bands"].data[::-1]
    pump(5)
    np.testing.assert_array_equal(viewer.layers["bands classes"].data, before)
    assert not segmented.session.runner.busy
    assert not messages


@pytest.mark.parametrize("by_brush", [True, False])
def test_a_refit_keeps_edited_labels(segmented, viewer, messages, by_brush):
    layer = viewer.layers["bands classes"]
    if by_brush:
        layer.paint((20, 20), 3)
    else:
        layer.data[20, 20] = 3  # from the console, with no event
    edited = layer.data.copy()
    segmented.adjust.trim.slider.setValue(50)
    settle(segmented)
    np.testing.assert_array_equal(viewer.layers["bands classes (edited)"].data, edited)
    assert viewer.layers["bands classes"].data[20, 20] != 3
    assert "bands classes (edited)" in messages[-1][1]


def test_the_table_counts_edits_and_naming_keeps_them(segmented, viewer):
    layer, before = viewer.layers["bands classes"], table_of(segmented)
    layer.paint((20, 20), 7)
    settle(segmented)
    rename(segmented, 1, "soil")
    assert labels_of(segmented)[20, 20] == 7
    assert table_of(segmented)[3][::2] == ["class 7", str((layer.data == 7).sum())]
    layer.undo()
    settle(segmented)
    assert [row[1:] for row in table_of(segmented)] == [row[1:] for row in before]


def test_a_mistake_is_a_plain_notification(panel, viewer, pixels, messages):
    viewer.add_image(pixels[..., 1])
    press(panel, panel.segment)
    before = panel.adjust.space.value
    choose(panel, panel.adjust.space, "lab")
    assert messages == [("error", "Space lab needs 3 channels, not 1; use rgb")]
    assert panel.adjust.space.value == before


def test_new_pixels_in_the_layer_are_segmented(segmented, viewer, pixels):
    viewer.layers["bands"].data = pixels[:50, ::-1]
    settle(segmented)
    expected = segment.segment_image(pixels[:50, ::-1]).labels
    np.testing.assert_array_equal(labels_of(segmented), expected)


def test_another_kind_of_image_starts_afresh(segmented, viewer, pixels, messages):
    choose(segmented, segmented.adjust.space, "ab")
    viewer.add_image(pixels[..., 1], name="grey")
    assert segmented.image.currentText() == "grey"
    press(segmented, segmented.segment)
    np.testing.assert_array_equal(
        labels_of(segmented), segment.segment_image(pixels[..., 1]).labels
    )
    assert not messages
