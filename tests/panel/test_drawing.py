"""Strokes, regions and the ruler."""

import numpy as np
import pytest
from panel_driver import (
    choose,
    click_class,
    labels_of,
    press,
    rename,
    scene,
    settle,
    table_of,
    type_in,
)

import segment


def dab(panel, label, *places):
    choose(panel, panel.paint.brush, label)
    layer = panel.session.strokes.layer
    assert layer.mode == "paint"
    for place in places:
        layer.paint(place, layer.selected_label)
    settle(panel)


def test_dabs_define_classes(segmented, viewer, pixels, messages):
    press(segmented, segmented.paint.define)
    strokes = viewer.layers["bands strokes"]
    dab(segmented, 1, (30, 100), (60, 90))
    assert segmented.status.text.text() == "Now dab a second class."
    dab(segmented, 2, (30, 20), (40, 60))
    expected = segment.segment_image(pixels, strokes=strokes.data).labels
    np.testing.assert_array_equal(labels_of(segmented), expected)
    assert np.median(expected, axis=0)[[20, 60, 100]].tolist() == [2, 2, 1]
    assert viewer.layers.selection.active is strokes

    segmented.adjust.trim.slider.setValue(20)
    choose(segmented, segmented.adjust.space, "rgb")
    expected = segment.segment_image(pixels, strokes=strokes.data, alpha=0.02, space="rgb").labels
    np.testing.assert_array_equal(labels_of(segmented), expected)
    dab(segmented, 3, (70, 60))
    assert segmented.session.outcome.model.labels == (1, 2, 3)
    strokes.undo()
    settle(segmented)
    np.testing.assert_array_equal(labels_of(segmented), expected)
    viewer.layers.remove(strokes)
    settle(segmented)
    assert not segmented.session.is_painted
    assert not [text for severity, text in messages if severity == "error"]


def test_defining_forgets_what_was_said_of_the_old_classes(segmented):
    rename(segmented, 1, "soil")
    click_class(segmented, 1)
    click_class(segmented, 2)
    press(segmented, segmented.classes.merge)
    press(segmented, segmented.paint.define)
    for label, column in enumerate((100, 60, 20), start=1):
        dab(segmented, label, (30, column))
    assert [row[0] for row in table_of(segmented)] == ["class 1", "class 2", "class 3", "trimmed"]


def test_what_is_drawn_moves_with_the_image(segmented, viewer):
    press(segmented, segmented.paint.draw)
    viewer.layers["bands region"].add_rectangles([[(9.5, 9.5), (59.5, 99.5)]])
    press(segmented, segmented.paint.define)
    press(segmented, segmented.measure.draw)
    before, image = labels_of(segmented).copy(), viewer.layers["bands"]
    image.scale, image.translate = (0.5, 0.25), (7, -3)
    settle(segmented)
    np.testing.assert_array_equal(labels_of(segmented), before)
    for layer in viewer.layers:
        np.testing.assert_allclose(layer.data_to_world((9, 5)), image.data_to_world((9, 5)))
    viewer.layers["bands region"].translate = 12, -3
    settle(segmented)
    assert np.flatnonzero(labels_of(segmented)[:, 50] != 255).tolist() == [*range(20, 70)]


def test_a_copy_of_the_classes_can_be_the_region(segmented, viewer):
    from napari.layers import Layer

    copy = Layer.create(*viewer.layers["bands classes"].as_layer_data_tuple())
    copy.data = np.where(copy.data == 3, 0, copy.data)
    choose(segmented, segmented.paint.region, viewer.add_layer(copy))
    np.testing.assert_array_equal(labels_of(segmented) == 255, copy.data == 0)


def test_one_dab_corrects_a_colour_everywhere(panel, viewer):
    pixels, truth = scene()
    spots = np.zeros(truth.shape, bool)
    spots[10:20, 5:15] = spots[60:70, 20:30] = True
    pixels[spots] += np.uint8([0, 40, 0])
    viewer.add_image(pixels)
    choose(panel, panel.adjust.method, "kmeans")
    assert (labels_of(panel)[spots] == 1).mean() > 0.95
    press(panel, panel.paint.correct)
    panel.session.strokes.layer.brush_size = 4
    dab(panel, 2, (15, 10))
    assert (labels_of(panel) == np.where(spots, 2, truth)).mean() > 0.99
    assert (labels_of(panel)[60:70, 20:30] == 2).mean() > 0.95


def test_a_region_of_shapes_or_labels(panel, viewer, pixels):
    viewer.add_image(pixels, scale=(2, 3), translate=(100, -50))
    press(panel, panel.segment)
    press(panel, panel.paint.draw)
    viewer.layers.selection.active.add_rectangles([[(9.5, 9.5), (59.5, 69.5)]])
    settle(panel)
    mask = np.zeros((90, 120), np.uint8)
    mask[10:60, 10:70] = 1
    expected = segment.segment_image(pixels, mask=mask).labels
    np.testing.assert_array_equal(labels_of(panel), expected)

    in_world = viewer.add_shapes([[(119, -21.5), (219, 158.5)]], shape_type="rectangle")
    choose(panel, panel.paint.region, in_world)
    np.testing.assert_array_equal(labels_of(panel), expected)
    in_world.data = []
    in_world.add_ellipses([[(190, 130), (60, 120)]])
    settle(panel)
    assert (labels_of(panel) != 255).sum() == pytest.approx(np.pi * 30 * 40, rel=0.01)

    painted = viewer.add_labels(mask.copy())
    choose(panel, panel.paint.region, painted)
    np.testing.assert_array_equal(labels_of(panel), expected)
    painted.paint((80, 100), 1)
    settle(panel)
    assert labels_of(panel)[80, 100] != 255
    viewer.layers.remove(painted)
    settle(panel)
    assert labels_of(panel).max() < 255


def test_a_region_of_another_size_or_place_is_explained(segmented, viewer, messages):
    choose(segmented, segmented.paint.region, viewer.add_labels(np.ones((5, 5), np.uint8)))
    assert "shape (5, 5)" in messages[-1][1]
    outside = viewer.add_shapes([[(-50, -50), (-10, -10)]], shape_type="rectangle")
    choose(segmented, segmented.paint.region, outside)
    assert "outside the region" in messages[-1][1]


def test_the_ruler_gives_areas(segmented, viewer):
    press(segmented, segmented.measure.draw)
    viewer.layers["bands ruler"].add_lines([[(10, 10), (40, 50)]])
    type_in(segmented, segmented.measure.length, "5")
    choose(segmented, segmented.measure.unit, "cm")
    assert segmented.measurements.pixel_size == (0.1, 0.1, "cm")
    area = (labels_of(segmented) == 1).sum() / 100
    assert float(table_of(segmented)[0][2]) == pytest.approx(area)
    assert segmented.classes.table.horizontalHeaderItem(3).text() == "cm²"
