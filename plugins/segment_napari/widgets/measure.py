"""Clean-up, and the scale that turns pixels into areas."""

from typing import Any

from napari.layers import Shapes
from qtpy.QtWidgets import QWidget

from segment_napari.drawings import Watch, ruled_size
from segment_napari.measuring import Measurements
from segment_napari.saving import UNITS
from segment_napari.session import Session
from segment_napari.sources import Choice
from segment_napari.widgets.forms import (
    LARGEST,
    Choices,
    Decimal,
    Form,
    Switch,
    Whole,
    button,
    hint,
    row,
    stack,
)
from segment_napari.widgets.paint import new_shapes


class Measure(QWidget):
    def __init__(self, session: Session, measurements: Measurements) -> None:
        super().__init__()
        self._session, self._measurements = session, measurements
        self._ruled: Choice | None = None
        self.ruler = Watch(session.viewer, self._rescale)
        self.form = form = Form()
        form.add(
            "smooth", "Smooth", Whole(0, 100, suffix=" px"), "A majority vote within this radius"
        )
        form.add(
            "min_size",
            "Smallest patch",
            Whole(0, LARGEST, suffix=" px"),
            "Smaller patches join the class around them",
        )
        form.add("fill", "Fill trimmed", Switch(), "Trimmed pixels join the class around them")
        form.edited.connect(self._edited)
        self.draw = button("Draw line", "Drag along a ruler or scale bar in the image", self._draw)
        self.length, self.unit = Decimal("length"), Choices({unit: unit for unit in UNITS})
        self.unit.setMinimumContentsLength(1)
        self.length.edited.connect(self._rescale)
        self.unit.edited.connect(self._rescale)
        form.rows.addRow("Scale", row(self.draw, self.length, self.unit, grow=1))
        self.scale = hint()
        stack(self, form, self.scale)
        session.changed.connect(self.refresh)
        measurements.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        session = self._session
        if self.ruler.layer is not None and self._ruled != session.choice:
            self.ruler.follow(None)
        self.form.display(vars(session.shown_settings))
        self.draw.setEnabled(session.choice is not None)
        for control in (self.length, self.unit):
            control.setEnabled(self.ruler.layer is not None)
        if size := self._measurements.pixel_size:
            sides = f"{size.x:.4g}" if size.x == size.y else f"{size.x:.4g} by {size.y:.4g}"
            origin = "your line" if self._measurements.ruled else "the image"
            self.scale.setText(f"A pixel is {sides} {size.unit}, going by {origin}.")
        else:
            self.scale.setText("For areas, draw a line along a ruler and type its length.")

    def _edited(self, name: str, value: Any) -> None:
        self._session.change(**{name: value})

    def _draw(self) -> None:
        self._ruled = self._session.choice
        self.ruler.follow(new_shapes(self._session, "ruler", "add_line"))
        self._rescale()

    def _rescale(self) -> None:
        ruler, length = self.ruler.layer, self.length.value or 0
        if isinstance(ruler, Shapes) and self._ruled:
            image = self._ruled.layers[0]
            self._measurements.set_ruled(image, ruled_size(ruler, image, length, self.unit.value))
