"""Brush dabs that define or correct the classes, and the region that counts."""

from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Shapes
from qtpy.QtWidgets import QWidget

from segment_napari.colours import class_colours
from segment_napari.placing import pixel_sides, placement
from segment_napari.session import Session
from segment_napari.sources import Source
from segment_napari.widgets.forms import (
    Choices,
    Form,
    button,
    class_colour,
    hint,
    row,
    stack,
    swatch,
)

BRUSH_SHARE, BRUSH_ON_SCREEN = 0.02, 16  # the most: of the image's long side, and in screen pixels
ERASER = 0
HINTS = {
    "idle": "Teach it with a few dabs of a brush.",
    "defining": "Dab each class, the background too.",
    "correcting": "Dab the right class where it is wrong.",
}


class Paint(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.hint = hint()
        self.define = button("Define classes", "Start afresh: only your dabs count", self._define)
        self.correct = button("Correct these", "Keep the classes, and mend them", self._correct)
        self.brush, self.strokes, self.region = Choices(), Choices(), Choices()
        self.brush.setPlaceholderText("none")
        self.brush.edited.connect(self._take_brush)
        self.brush.activated.connect(self._take_brush)
        self.strokes.edited.connect(session.use_strokes)
        self.region.edited.connect(session.use_region)
        self.strokes.setToolTip("The Labels layer that holds the dabs")
        self.region.setToolTip("Only what lies inside this Shapes or Labels layer counts")
        self.draw = button("Draw", "Draw rectangles round what counts", self._draw_region)
        form = Form()
        form.rows.addRow("Brush", self.brush)
        form.rows.addRow("Strokes", self.strokes)
        form.rows.addRow("Region", row(self.region, self.draw, grow=0))
        stack(self, row(self.define, self.correct), self.hint, form)
        session.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        session, layers = self._session, self._session.viewer.layers
        if session.strokes.layer is not None and session.strokes.layer not in layers:
            session.use_strokes(None)
        if session.region.layer is not None and session.region.layer not in layers:
            session.use_region(None)
        results = (session.layers.classes, session.layers.trimmed) if session.layers else ()
        drawn = [layer for layer in layers if layer not in results]
        self.strokes.offer({None: "none"} | _named(drawn, Labels))
        self.strokes.display(session.strokes.layer)
        self.region.offer({None: "whole image"} | _named(drawn, Labels | Shapes))
        self.region.display(session.region.layer)
        for control in (self.define, self.draw, self.strokes, self.region):
            control.setEnabled(session.choice is not None)
        self.correct.setEnabled(session.outcome is not None)
        mode = "correcting" if session.corrected else "defining"
        self.hint.setText(HINTS["idle" if session.strokes.layer is None else mode])
        self._offer_brushes()

    def _offer_brushes(self) -> None:
        session, layer = self._session, self._session.strokes.layer
        self.brush.setEnabled(layer is not None)
        if layer is None:
            self.brush.offer({})
            return
        model = session.outcome.model if session.outcome else None
        model = model if session.is_painted or session.corrected else None
        names = {label: model.name(label) for label in model.labels} if model else {}
        last = max(*(model.ids if model else ()), layer.selected_label, 1)
        brushes = {
            label: names.get(label, f"class {label}") for label in range(1, min(last, 254) + 1)
        }
        brushes |= {last + 1: f"class {last + 1} (new)"} if last < 254 else {}
        self.brush.offer(brushes | {ERASER: "eraser"})
        for index, label in enumerate(brushes):
            self.brush.setItemIcon(index, swatch(class_colour(label)))
        self.brush.display(ERASER if layer.mode == "erase" else layer.selected_label)

    def _take_brush(self) -> None:
        layer, label = self._session.strokes.layer, self.brush.value
        if layer is not None and label is not None:
            self._session.viewer.layers.selection.active = layer
            layer.mode = "erase" if label == ERASER else "paint"
            if label != ERASER:
                layer.selected_label = label

    def _define(self) -> None:
        self._start_painting(correcting=False)

    def _correct(self) -> None:
        self._start_painting(correcting=True)

    def _start_painting(self, *, correcting: bool) -> None:
        session = self._session
        assert session.choice and session.layers
        source = Source.of(session.choice)
        shape = source.painted_shape
        steps = np.divide(source.shape, shape)
        if session.strokes.layer is not None:
            session.strokes.layer.visible = False
        layer = Labels(
            np.zeros(shape, np.uint8),
            name=f"{session.choice.name} strokes",
            colormap=class_colours(),
            opacity=1,
            **placement(session.choice.layers[0], len(shape), steps),
        )
        on_screen = BRUSH_ON_SCREEN / (session.viewer.scene.camera.zoom * pixel_sides(layer)[1])
        layer.brush_size = max(round(min(BRUSH_SHARE * max(shape[-2:]), on_screen)), 1)
        session.layers.attach(layer, steps)
        session.viewer.add_layer(layer)
        layer.mode = "paint"
        layer.events.selected_label.connect(self._offer_brushes)
        layer.events.mode.connect(self._offer_brushes)
        session.use_strokes(layer, correcting=correcting)

    def _draw_region(self) -> None:
        self._session.use_region(new_shapes(self._session, "region", "add_rectangle"))


def new_shapes(session: Session, name: str, mode: str) -> Shapes:
    """Add a Shapes layer over every plane of the image, ready to be drawn on."""
    assert session.choice and session.layers
    width = max(Source.of(session.choice).shape[-2:]) / 200
    layer = Shapes(
        name=f"{session.choice.name} {name}",
        ndim=2,
        edge_color="yellow",
        face_color="transparent",
        edge_width=width,
        **placement(session.choice.layers[0], 2),
    )
    session.layers.attach(layer)
    session.viewer.add_layer(layer)
    layer.mode = mode
    return layer


def _named(layers: list[Layer], kind: Any) -> dict[Layer | None, str]:
    return {layer: layer.name for layer in layers if isinstance(layer, kind)}
