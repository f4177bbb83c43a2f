"""The panel's state: the image, the settings, and the outcome that the viewer shows."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.notifications import show_warning
from qtpy.QtCore import QObject, QTimer, Signal

import segment
from segment import Settings
from segment_napari import changes
from segment_napari.drawings import Watch, region_of
from segment_napari.fitting import fit
from segment_napari.pictures import Picture
from segment_napari.placing import MOVES
from segment_napari.request import Asked, Outcome, Request
from segment_napari.result_layers import ResultLayers
from segment_napari.runner import Runner, sentence
from segment_napari.sources import Choice, Source, full_size
from segment_napari.warming import warm_library, warm_napari


class _Work(NamedTuple):
    """How an image was left, for when the user comes back to it."""

    outcome: Outcome | None = None
    region: Layer | None = None
    strokes: Layer | None = None
    corrected: segment.Model | None = None


class Session(QObject):
    """Every change goes through here, and starts a fit in place of any that is running.

    Attributes
    ----------
    asked : Asked
        What the user has asked for; `shown_settings` adds what was chosen for them.
    corrected : Model or None
        The model that the strokes correct; without it they define the classes.
    """

    changed = Signal()
    labels_changed = Signal()
    moved = Signal()
    selected = Signal()

    def __init__(self, viewer: ViewerModel, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer = viewer
        self.asked = Asked()
        self.choice: Choice | None = None
        self.source: Source | None = None
        self.outcome: Outcome | None = None
        self.corrected: segment.Model | None = None
        self.selection: frozenset[int] = frozenset()
        self.region, self.strokes = Watch(viewer, self._redrawn), Watch(viewer, self._redrawn)
        self._channels: int | None = None
        self._by_channels: dict[int, Asked] = {}
        self._left: dict[Choice, _Work] = {}
        self._layers: dict[Choice, ResultLayers] = {}
        self._refit = QTimer(self, singleShot=True, interval=0)
        self._refit.timeout.connect(self.run)
        self.runner = Runner(self)
        self.runner.previewed.connect(self._preview)
        self.runner.finished.connect(self._land)
        self.runner.failed.connect(self.cancel)
        self.runner.prepare(warm_library())

    @property
    def settings(self) -> Settings:
        return self.asked.settings

    @property
    def layers(self) -> ResultLayers | None:
        return self._layers.get(self.choice) if self.choice else None

    @property
    def is_painted(self) -> bool:
        return self.outcome is not None and self.outcome.is_painted

    @property
    def shown_settings(self) -> Settings:
        """The settings with the choices that were made for the user, as far as they are known."""
        if not self.outcome or self.settings != self.outcome.asked.settings:
            return self.settings
        return self.outcome.model.settings

    @property
    def class_count(self) -> int | None:
        return self.settings.n_classes or (len(self.outcome.model.ids) if self.outcome else None)

    def choose_image(self, choice: Choice | None) -> None:
        """Turn to an image as it was left; a new one gets the settings of the last of its kind."""
        if choice == self.choice:
            return
        self._leave_image()
        self.choice, self.source = choice, None
        work = self._left.pop(choice, _Work()) if choice else _Work()
        self.outcome, self.corrected = work.outcome, work.corrected
        self.region.follow(work.region)
        self.strokes.follow(work.strokes)
        self._connect_image("connect")
        if choice:
            layers = ResultLayers(self.viewer, choice, self._edited)
            self._layers.setdefault(choice, layers).follow_image()
            self._suit_channels(choice.channels)
        if choice and self.outcome:
            self.asked, source = self.outcome.asked, self.outcome.request.source
            self.source = source if source.is_current(choice) else None
            self._refit_soon()  # it costs nothing unless a layer has changed meanwhile
        self.labels_changed.emit()
        self.changed.emit()

    def _leave_image(self) -> None:
        self.cancel()
        self.select(frozenset())
        self._connect_image("disconnect")
        if not self.choice:
            return
        if (outcome := self.outcome) and outcome.is_painted:
            model = outcome.model
            self.asked = Asked(settings=model.settings, background=outcome.background, loaded=model)
        elif not self.asked.loaded:
            self.asked = self.asked.for_other_classes()
        drawn = self.region.layer, self.strokes.layer
        self._left[self.choice] = _Work(outcome, *drawn, self.corrected)
        for choice in [each for each in self._left if not self._is_open(each)]:
            del self._left[choice], self._layers[choice]

    def _suit_channels(self, channels: int) -> None:
        """Keep settings apart by kind of image. Split channels arrive singly, as several kinds."""
        if self._channels is None:
            self.runner.prepare(warm_napari())
        suited = self.asked.loaded.units.channels if self.asked.loaded else self._channels
        if suited and suited != channels:
            self._by_channels[suited] = self.asked
            self.asked = self._by_channels.pop(channels, Asked())
        self._channels = channels

    def start_afresh(self) -> None:
        """Read the layers afresh, and fit."""
        self.source = None
        self.run()

    def run(self) -> None:
        self._refit.stop()
        if self.choice and self.layers:
            self.source = source = self.source or Source.of(self.choice)
            strokes = self.strokes.layer
            request = Request(
                source=source,
                asked=self.asked,
                region=region_of(self.region.layer, self.choice.layers[0], source),
                strokes=None if strokes is None else source.in_planes(full_size(strokes)),
                corrected=self.corrected,
            )
            last, view = self.outcome, self.layers.view(source.shape)
            self.runner.start("Starting", lambda job: fit(request, last, view, job))
        self.changed.emit()

    def cancel(self) -> None:
        """Stop the fit, and go back to the settings of the labels that are shown."""
        self._refit.stop()
        self.runner.cancel()
        if self.outcome:
            self.asked = self.outcome.asked
        if self.layers and self._is_open(self.layers.choice):
            self.layers.withdraw_preview(self.outcome.picture if self.outcome else None)
        self.changed.emit()

    def ask(self, settings: Settings) -> None:
        """Fit with these settings. A loaded model goes on applying if only its clean-up changes."""
        before, after = (
            replace(changes.untidied(each), smooth=None) for each in (self.settings, settings)
        )
        loaded = self.asked.loaded if before == after else None
        self._ask(replace(self.asked, settings=settings, loaded=loaded))

    def set_background(self, labels: frozenset[int]) -> None:
        self._ask(replace(self.asked, background=labels))

    def change(self, **new: Any) -> None:
        """Change some settings, and hold the rest at what automatic mode chose."""
        keeps_choice = self.is_painted or new.keys() <= set(changes.TIDYING)
        base = self.settings if keeps_choice else self.explicit_settings
        channels = self.outcome.cloud.units.channels if self.outcome else None
        self.ask(changes.changed(base, self.class_count, channels, **new))

    @property
    def explicit_settings(self) -> Settings:
        is_open = self.settings.is_automatic or self.settings.choose_k
        return self.shown_settings if is_open else self.settings

    def pick(self, settings: Settings) -> None:
        """Take up a candidate's settings."""
        self.strokes.follow(None)
        self.ask(replace(settings, **changes.tidying(self.settings)))

    def reset(self) -> None:
        self.strokes.follow(None)
        self._ask(Asked())

    def apply(self, model: segment.Model, path: Path) -> None:
        self.strokes.follow(None)
        self._ask(Asked(settings=model.settings, loaded=model, loaded_from=path))

    def use_region(self, layer: Layer | None) -> None:
        self.region.follow(layer)
        self._redrawn()

    def use_strokes(self, layer: Layer | None, *, correcting: bool = False) -> None:
        self.corrected = self.outcome.model if correcting and self.outcome else None
        if layer is not None and not correcting:
            self.asked = Asked() if self.asked.loaded else self.asked.for_other_classes()
        self.strokes.follow(layer)
        self._redrawn()

    def select(self, labels: frozenset[int]) -> None:
        if labels != self.selection:
            self.selection = labels
            if self.layers:
                self.layers.select(labels)
            self.selected.emit()

    def _ask(self, asked: Asked) -> None:
        self.asked = asked
        self.run()

    def _is_open(self, choice: Choice) -> bool:
        return all(layer in self.viewer.layers for layer in choice.layers)

    def _connect_image(self, action: str) -> None:
        for layer in self.choice.layers if self.choice else ():
            getattr(layer.events.data, action)(self._image_changed)
            for name in MOVES:
                getattr(getattr(layer.events, name), action)(self._image_moved)

    def _image_changed(self) -> None:
        self.source = None
        if self.outcome or self.runner.busy:
            self._refit_soon()

    def _image_moved(self) -> None:
        if self.layers:
            self.layers.follow_image()
        if self.region.layer is not None:
            self._redrawn()
        self.moved.emit()

    def _redrawn(self) -> None:
        if self.outcome or self.runner.busy or self.strokes.layer is not None:
            self._refit_soon()
        self.changed.emit()

    def _refit_soon(self) -> None:
        """Fit once napari has finished with the event; it announces a dab before painting it."""
        self.runner.cancel()
        self._refit.start()

    def _edited(self) -> None:
        if self.choice:
            self.labels_changed.emit()

    def _preview(self, picture: Picture) -> None:
        if self.layers:
            self.layers.show(picture)

    def _land(self, outcome: Outcome) -> None:
        if self.layers:
            earlier = self.outcome.model.notes if self.outcome else ()
            self.outcome, self.asked = outcome, outcome.asked
            self.layers.show(outcome.picture)
            # napari takes a while over a layer, so each gets a turn of the event loop.
            QTimer.singleShot(0, self, self._show_trimmed)
            self.select(self.selection & {segment.TRIMMED, *outcome.model.labels})
            if outcome.model.notes and not earlier:  # not again with every dab
                show_warning("\n".join(map(sentence, outcome.model.notes)))
            self.labels_changed.emit()
        self.changed.emit()

    def _show_trimmed(self) -> None:
        if self.layers:
            self.layers.show_trimmed()
