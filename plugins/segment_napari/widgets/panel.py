"""The panel: the image and the Segment button, the cloud, the classes, and tabs for the rest."""

from typing import Any

import napari
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import QFrame, QScrollArea, QSplitter, QTabWidget, QWidget

from segment import Settings
from segment_napari.changes import untidied
from segment_napari.measuring import Measurements
from segment_napari.runner import Runner
from segment_napari.session import Session
from segment_napari.sources import Choice, choices
from segment_napari.widgets.adjust import Adjust
from segment_napari.widgets.classes import Classes
from segment_napari.widgets.cloud import CloudPlot
from segment_napari.widgets.forms import Choices, button, row, stack
from segment_napari.widgets.histogram import Histogram
from segment_napari.widgets.measure import Measure
from segment_napari.widgets.more import More
from segment_napari.widgets.paint import Paint
from segment_napari.widgets.pick import Pick
from segment_napari.widgets.save import Save
from segment_napari.widgets.status import Status

WIDTH = 350
HEIGHTS = (198, 172, 182)  # of the plots, the classes and the tabs
MAIN_BUTTON = """
QPushButton:enabled { background: #0b6bcb; color: white; font-weight: bold; }
QPushButton:hover { background: #2480dc; }
QPushButton { padding: 5px 18px; }
"""


class Panel(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy, whose layers are not the very objects that events carry.
        self.viewer = viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.session = session = Session(viewer, self)
        self.measurements = Measurements(session)
        self.image = Choices()
        self.image.setPlaceholderText("no image")
        self.image.edited.connect(self._image_picked)
        self._opened: list[Any] = []
        self.segment = button(
            "Segment", "Split the image into classes by colour", session.start_afresh
        )
        self.segment.setStyleSheet(MAIN_BUTTON)
        self.status = Status(session.runner, session.cancel)
        self.cloud, self.histogram = CloudPlot(), Histogram()
        self.classes = Classes(session, self.measurements)
        self.adjust, self.pick, self.paint = Adjust(session), Pick(session), Paint(session)
        self.measure = Measure(session, self.measurements)
        self.save, self.more = Save(session, self.measurements), More(session)
        self.tabs = QTabWidget()
        self._lay_out()
        session.changed.connect(self._refresh)
        session.selected.connect(self._refresh)
        self.status.currentChanged.connect(self._make_room)
        self._open()

    def sizeHint(self) -> QSize:
        return QSize(WIDTH, 600)

    def event(self, event: QEvent) -> bool:
        # napari closes a panel by taking it out of its dock.
        if event.type() == QEvent.Type.ParentChange and self.parent() is not None:
            self._open()
        elif event.type() in (QEvent.Type.ParentChange, QEvent.Type.Close):
            self._close()
        return bool(super().event(event))

    def _open(self) -> None:
        for emitter, callback in self._subscriptions():
            emitter.connect(callback)
        self._list_layers()

    def _close(self) -> None:
        for emitter, callback in self._subscriptions():
            emitter.disconnect(callback)
        self.session.choose_image(None)
        self._opened = []
        for runner in self.findChildren(Runner):
            runner.cancel()

    def _subscriptions(self) -> list[tuple[Any, Any]]:
        events = self.viewer.layers.events
        others = (events.removed, events.renamed)
        return [
            (events.inserted, self._layer_added),
            *((each, self._list_layers) for each in others),
        ]

    def _lay_out(self) -> None:
        for name in ("adjust", "pick", "paint", "measure", "save", "more"):
            area = QScrollArea(widgetResizable=True)
            area.setFrameShape(QFrame.Shape.NoFrame)
            area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            area.setWidget(getattr(self, name))
            self.tabs.addTab(area, name.capitalize())
        self.tabs.setMinimumHeight(HEIGHTS[-1])
        plots = QWidget()
        stack(plots, self.cloud, self.histogram, margin=0, stretch=False).setSpacing(0)
        parts = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for part, stretch in zip((plots, self.classes, self.tabs), (2, 1, 1), strict=True):
            parts.addWidget(part)
            parts.setStretchFactor(parts.count() - 1, stretch)
        parts.setSizes(list(HEIGHTS))
        top = row(self.image, self.segment, grow=0), row(self.status, self.cloud.by_class, grow=0)
        stack(self, *top, parts, margin=4, stretch=False)
        self.setMinimumWidth(WIDTH)

    def _image_picked(self, choice: Choice) -> None:
        self.session.choose_image(choice)
        if self.session.layers:
            self.session.layers.bring_forward()

    def _layer_added(self, event: Any) -> None:
        self._list_layers(newest=event.value)

    def _list_layers(self, *, newest: Any = None) -> None:
        """Offer the viewer's images. One that has just been opened is chosen."""
        # In the order of opening, so that dragging a layer does not shuffle an image's channels.
        layers = self.viewer.layers
        self._opened = [each for each in dict.fromkeys([*self._opened, *layers]) if each in layers]
        offered = choices(self._opened)
        self.image.offer({choice: choice.title for choice in offered})
        chosen = next((each for each in offered if newest in each.layers), self.session.choice)
        if chosen not in offered:
            chosen = next(
                (each for top in reversed(layers) for each in offered if top in each.layers), None
            )
        self.session.choose_image(chosen)
        self.paint.refresh()
        self._refresh()

    def _refresh(self) -> None:
        session = self.session
        view = session.outcome.view if session.outcome else None
        self.image.display(session.choice)
        self.segment.setEnabled(session.choice is not None)
        self._make_room()
        self.cloud.display(view, session.selection)
        self.histogram.display(view.residuals if view else None)
        self.status.display(_summary(session))

    def _make_room(self) -> None:
        is_working = bool(self.status.currentIndex())
        self.cloud.by_class.setVisible(self.session.outcome is not None and not is_working)


def _summary(session: Session) -> str:
    outcome = session.outcome
    if session.choice is None:
        return "Open an image, or try File > Open Sample."
    asked = outcome.asked if outcome else session.asked
    loaded = asked.loaded_from.name if asked.loaded_from else "your earlier dabs"
    if outcome is None:
        return f"Press Segment to apply {loaded}." if asked.loaded else "Press Segment."
    count = len(outcome.model.labels)
    classes = f"{count} class{'es' * (count != 1)}"
    if outcome.is_painted:
        return f"{classes}, from your strokes."
    if outcome.request.strokes is not None:
        return "Now dab a second class."
    if asked.loaded:
        return f"{classes}, from {loaded}."
    is_free = untidied(asked.settings) == Settings()
    return f"{classes}, {'automatic' if is_free else 'your settings'}."
