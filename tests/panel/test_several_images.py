"""Going from one image to the next, and back."""

import numpy as np
from panel_driver import choose, labels_of, press, rename, scene, settle, table_of, type_in
from PIL import Image
from segment_napari import reader
from segment_napari.sources import Choice

import segment


def five_channels(seed):
    pixels = scene(seed=seed)[0]
    return np.dstack([pixels, pixels[..., :2] // 2])


def paint_two_classes(panel):
    press(panel, panel.paint.define)
    for place, label in (((30, 100), 1), ((30, 20), 2), ((30, 60), 2)):
        panel.session.strokes.layer.paint(place, label)
    settle(panel)


def test_painted_classes_go_on_to_the_next_image(segmented, viewer):
    paint_two_classes(segmented)
    rename(segmented, 1, "sky")
    model, other = segmented.session.outcome.model, scene(60, 80, seed=1)[0]
    viewer.add_image(other)
    assert segmented.status.text.text() == "Press Segment to apply your earlier dabs."
    press(segmented, segmented.segment)
    np.testing.assert_array_equal(labels_of(segmented), model.predict(other).labels)
    assert table_of(segmented)[0][0] == "sky"
    assert segmented.session.outcome.model_file is None
    press(segmented, segmented.adjust.reset)
    np.testing.assert_array_equal(labels_of(segmented), segment.segment_image(other).labels)


def test_an_image_is_found_as_it_was_left(segmented, viewer):
    paint_two_classes(segmented)
    rename(segmented, 1, "sky")
    press(segmented, segmented.measure.draw)
    viewer.layers["bands ruler"].add_lines([[(10, 10), (40, 50)]])
    type_in(segmented, segmented.measure.length, "5")
    viewer.layers["bands classes"].paint((70, 20), 1)
    settle(segmented)
    table, edited = table_of(segmented), labels_of(segmented).copy()

    other = viewer.add_image(scene(seed=1)[0])
    assert segmented.measurements.pixel_size is None
    press(segmented, segmented.adjust.reset)
    choose(segmented, segmented.image, Choice((viewer.layers["bands"],)))
    assert table_of(segmented) == table
    np.testing.assert_array_equal(labels_of(segmented), edited)
    assert segmented.session.strokes.layer is viewer.layers["bands strokes"]
    assert viewer.layers.index("bands") > viewer.layers.index(other)


def test_a_folder_opens_with_its_first_image_on_show(panel, viewer, pixels, tmp_path):
    for name in "ab":
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    (tmp_path / "notes.txt").write_text("two leaves")
    for data, keywords, _ in reader.read(tmp_path):
        viewer.add_image(data, **keywords)
    assert [(layer.name, layer.visible) for layer in viewer.layers] == [("b", False), ("a", True)]
    assert panel.image.currentText() == "a"
    choose(panel, panel.image, Choice((viewer.layers["b"],)))
    assert (viewer.layers[-1].name, viewer.layers[-1].visible) == ("b", True)


def test_pixels_that_changed_meanwhile_are_segmented_again(segmented, viewer, pixels):
    other = viewer.add_image(pixels)
    viewer.layers["bands"].data = pixels[:, ::-1]
    viewer.layers.remove(other)
    settle(segmented)
    expected = segment.segment_image(pixels[:, ::-1]).labels
    np.testing.assert_array_equal(labels_of(segmented), expected)


def test_split_channels_keep_their_image_their_order_and_the_model(panel, viewer, tmp_path):
    first, second = five_channels(0), five_channels(1)[:, ::-1].copy()
    model = segment.segment_image(first, dims=(0, 0, 0)).model
    viewer.add_image(first, channel_axis=-1)
    panel.session.apply(model, tmp_path / "model.json")
    settle(panel)
    added = viewer.add_image(second, channel_axis=-1)
    assert panel.session.choice == Choice(tuple(added))
    viewer.layers.move(viewer.layers.index(added[2]), 0)
    added[0].name = "nuclei"
    press(panel, panel.segment)
    assert panel.session.outcome.fitted is model
    np.testing.assert_array_equal(labels_of(panel), model.predict(second).labels)
