"""The model, the results, the command and a folder."""

import csv
import shlex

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
    wait_until,
)
from PIL import Image
from segment_napari import PLUGIN

import segment
from segment.cli import main


@pytest.fixture
def opened(panel, viewer, pixels, tmp_path):
    Image.fromarray(pixels).save(tmp_path / "my bands.png")
    viewer.open(tmp_path / "my bands.png", plugin=PLUGIN)
    press(panel, panel.segment)
    return panel


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "more").mkdir()
    for seed in range(1, 4):
        Image.fromarray(scene(seed=seed)[0]).save(tmp_path / "more" / f"{seed}.png")
    return tmp_path / "more"


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def run_copied_command(panel, output):
    from qtpy.QtWidgets import QApplication

    press(panel, panel.save.copy)
    program, *arguments = shlex.split(QApplication.clipboard().text())
    assert (program, main([*arguments, "-o", str(output)])) == ("segment", 0)
    labels = segment.read_labels(output / "my bands_labels.png")
    np.testing.assert_array_equal(labels, labels_of(panel))
    return rows_of(output / "classes.csv")


def test_the_copied_command_gives_the_same_labels(opened, viewer, tmp_path, answer):
    opened.adjust.trim.slider.setValue(23)
    rename(opened, 2, "Ann's leaf")
    press(opened, opened.measure.draw)
    viewer.layers.selection.active.add_lines([[(0, 0), (0, 100)]])
    type_in(opened, opened.measure.length, "20")
    leaf = run_copied_command(opened, tmp_path / "plain")[2]
    assert (leaf["name"], leaf["unit"]) == ("Ann's leaf", "mm²")
    assert float(leaf["area"]) == pytest.approx(int(leaf["pixels"]) * 0.04)

    press(opened, opened.paint.draw)
    viewer.layers.selection.active.add_ellipses([[(45, 60), (40, 55)]])
    press(opened, opened.paint.correct)
    viewer.layers.selection.active.paint((45, 100), 2)
    settle(opened)
    answer(tmp_path / "painted.json", tmp_path / "region.png")
    run_copied_command(opened, tmp_path / "painted")


def test_a_background_is_left_out_of_every_share(opened, folder, tmp_path, answer):
    opened.adjust.trim.slider.setValue(20)
    settle(opened)
    click_class(opened, 3)
    press(opened, opened.classes.background)
    counts = np.bincount(labels_of(opened).ravel())
    share = counts[1] / (counts[1] + counts[2])
    shown = [row[1] for row in table_of(opened)]
    assert shown == [f"{share:.1%}", f"{1 - share:.1%}", "left out", "left out"]
    run_copied_command(opened, tmp_path / "copied")
    answer(tmp_path, folder)
    press(opened, opened.save.export)
    press(opened, opened.save.run)
    for results in ("copied", "my bands_segmented"):
        (row,) = rows_of(tmp_path / results / "areas.csv")
        assert float(row["class 1"]) == pytest.approx(share, abs=1e-4)
    for row in rows_of(tmp_path / "more_segmented" / "areas.csv"):
        assert float(row["class 1"]) == pytest.approx(0.5, abs=0.02)
    click_class(opened, 3)
    press(opened, opened.classes.background)
    assert table_of(opened)[0][1] == f"{counts[1] / counts.sum():.1%}"


def test_the_command_counts_by_region_as_the_export_does(opened, viewer, tmp_path, answer):
    regions = np.repeat([1, 0, 2], 30)[:, np.newaxis] * np.ones(120, int)
    choose(opened, opened.paint.region, viewer.add_labels(regions))
    answer(tmp_path / "regions.png", tmp_path)
    rows = run_copied_command(opened, tmp_path / "copied")
    press(opened, opened.save.export)
    assert rows == rows_of(tmp_path / "my bands_segmented" / "classes.csv")


def test_a_scale_that_no_flag_gives_is_not_dropped_in_silence(opened, viewer, tmp_path, messages):
    viewer.layers[0].scale = 1, 2
    run_copied_command(opened, tmp_path / "copied")
    assert "No flag gives this layer's scale" in messages[-1][1]


def test_the_command_never_names_a_model_that_failed(opened, pixels, tmp_path, answer):
    segment.segment_image(pixels, dims=(0, 0)).model.save(tmp_path / "good.json")
    segment.segment_image(pixels[..., 0], dims=(0, 0)).model.save(tmp_path / "grey.json")
    answer(tmp_path / "good.json", tmp_path / "grey.json")
    press(opened, opened.save.load)
    press(opened, opened.save.load)
    run_copied_command(opened, tmp_path / "copied")


def test_quitting_stops_a_folder_run(opened, folder, answer, gate):
    from qtpy.QtCore import QMetaObject
    from qtpy.QtWidgets import QApplication

    gate.before("segment_files")
    answer(folder)
    press(opened, opened.save.run, wait=False)
    job = opened.save.runner.job
    QMetaObject.invokeMethod(QApplication.instance(), "aboutToQuit")
    assert job.cancelled.is_set()


def test_a_saved_model_labels_another_image(opened, viewer, tmp_path, answer, messages):
    rename(opened, 1, "soil")
    answer(tmp_path / "model.json", tmp_path / "model.json", tmp_path / "my bands.png")
    press(opened, opened.save.save)
    other = scene(seed=5)[0][:, :70]
    viewer.add_image(other)
    press(opened, opened.save.load)
    model = segment.load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(labels_of(opened), model.predict(other).labels)
    assert opened.classes.table.item(0, 0).text() == "soil"
    type_in(opened, opened.measure.form.fields["smooth"], "3")
    np.testing.assert_array_equal(
        labels_of(opened), model.with_cleanup(smooth=3).predict(other).labels
    )
    assert opened.status.text.text() == "3 classes, from model.json."
    press(opened, opened.save.load)
    assert messages[-1][0] == "error"


def test_export_holds_the_edits(opened, tmp_path, answer):
    opened.session.layers.classes.paint((20, 20), 3)
    opened.save.exports["objects"].trigger()
    answer(tmp_path)
    press(opened, opened.save.export)
    results = tmp_path / "my bands_segmented"
    labels = labels_of(opened)
    np.testing.assert_array_equal(segment.read_labels(results / "my bands_labels.png"), labels)
    counts = [int(row["pixels"]) for row in rows_of(results / "classes.csv")]
    assert counts == np.bincount(labels.ravel()).tolist()
    assert list(results.rglob("*objects*"))


def test_a_folder_gets_the_model_on_show(opened, folder, answer, messages):
    (folder / "broken.png").write_bytes(b"no picture")
    answer(folder)
    press(opened, opened.save.run)
    expected = opened.session.outcome.model.predict(folder / "2.png").labels
    written = segment.read_labels(folder.with_name("more_segmented") / "2_labels.png")
    np.testing.assert_array_equal(written, expected)
    assert opened.save.status.text.text() == "3 images in more_segmented; 1 failed"
    assert "broken.png" in messages[-1][1]


def test_a_folder_run_is_cancelled(opened, folder, answer, gate):
    gate.before("segment_files")
    answer(folder)
    press(opened, opened.save.run, wait=False)
    wait_until(gate.entered.is_set)
    wait_until(opened.save.status.cancel.isVisible)
    job = opened.save.runner.job
    press(opened, opened.save.status.cancel)
    gate.opened.set()
    wait_until(lambda: not job.messages.empty())
    assert job.messages.get()[1].cancelled
    assert not list(folder.parent.rglob("*_labels.png"))
    assert opened.save.run.isEnabled()
