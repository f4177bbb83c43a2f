"""The layers that show one image's result. Labels that the user has edited are never replaced."""

from collections.abc import Callable, Collection
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.notifications import show_info

import segment
from segment_napari.colours import OPACITY, class_colours, trimmed_colours
from segment_napari.drawings import Watch
from segment_napari.pictures import Picture, View
from segment_napari.placing import placement
from segment_napari.sources import Choice


class ResultLayers:
    """A layer of classes and, once there are any, one of trimmed pixels; and what is drawn."""

    def __init__(self, viewer: ViewerModel, choice: Choice, edited: Callable[[], None]) -> None:
        self.viewer, self.choice = viewer, choice
        self.picture: Picture | None = None
        self._layers: dict[str, Labels] = {}
        self._attached: WeakKeyDictionary[Layer, Any] = WeakKeyDictionary()
        self._trimmed_shown: Any = None
        self._selected: Collection[int] = ()
        self._watch = Watch(viewer, edited)

    @property
    def classes(self) -> Labels | None:
        return self._present("classes")

    @property
    def trimmed(self) -> Labels | None:
        return self._present("trimmed")

    @property
    def is_edited(self) -> bool:
        if self.classes is None or self.picture is None or self.picture.unedited is None:
            return False
        return not np.array_equal(self.classes.data, self.picture.unedited)

    def view(self, shape: tuple[int, ...]) -> View:
        """Return what is on screen of labels of this `shape`."""
        point = self.choice.layers[0].world_to_data(self.viewer.dims.point)[-len(shape) : -2]
        plane = tuple(np.clip(np.round(point), 0, np.array(shape[:-2]) - 1).astype(int).tolist())
        if self.classes is None or not self.classes.multiscale:
            return View(plane)
        corners = tuple(slice(low, high + 1) for low, high in self.classes.corner_pixels.T[-2:])
        return View(plane, self.classes.data_level, corners)

    def show(self, picture: Picture) -> None:
        if self.picture and self.picture.is_like(picture):
            if self.classes is not None:
                return
            if picture.unedited is not None:
                picture = Picture.of(picture.unedited)
        self._watch.follow(None)
        if self.is_edited:
            self._set_aside()
        self.picture = picture
        layer = self._put("classes", picture.labels)
        layer.editable = picture.unedited is not None
        self._watch.follow(layer)

    def show_trimmed(self) -> None:
        picture = self.picture
        if picture is None or picture.trimmed is None:
            return
        is_stale = picture.trimmed is not self._trimmed_shown
        if picture.has_trimmed if self.trimmed is None else is_stale:
            self._trimmed_shown = picture.trimmed
            self._put("trimmed", picture.trimmed).editable = False

    def withdraw_preview(self, earlier: Picture | None) -> None:
        """Go back to `earlier`, or to no layers, if rough labels are on show."""
        if self.picture is None or self.picture.trimmed is not None:
            return
        if earlier and earlier.unedited is not None:
            self.show(Picture.of(earlier.unedited))
            self.show_trimmed()
        else:
            for layer in (self.classes, self.trimmed):
                if layer is not None:
                    self.viewer.layers.remove(layer)
            self.picture = None

    def select(self, labels: Collection[int]) -> None:
        self._selected = labels
        for kind in self._layers:
            if (layer := self._present(kind)) is not None:
                layer.colormap = self._colours(kind)

    def attach(self, layer: Layer, steps: Any = 1) -> None:
        """Keep `layer` over the image from now on; each of its cells spans `steps` pixels."""
        self._attached[layer] = steps

    def follow_image(self) -> None:
        """Move the layers to where the image now lies."""
        for layer, steps in list(self._attached.items()):
            for name, value in placement(self.choice.layers[0], layer.ndim, steps).items():
                setattr(layer, name, value)

    def bring_forward(self) -> None:
        """Show the image with its layers, over any other that would hide them."""
        layers, own = self.viewer.layers, {*self.choice.layers, *self._attached}
        places = [place for place, layer in enumerate(layers) if layer in own]
        above = [layer for layer in list(layers)[places[0] :] if layer not in own]
        if any(isinstance(layer, Image) and layer.blending != "additive" for layer in above):
            layers.move_multiple(places, len(layers))
        for layer in self.choice.layers:
            layer.visible = True

    def _present(self, kind: str) -> Labels | None:
        layer = self._layers.get(kind)
        return layer if layer is not None and layer in self.viewer.layers else None

    def _colours(self, kind: str) -> Any:
        if kind == "trimmed":
            return trimmed_colours(segment.TRIMMED in self._selected)
        return class_colours(self._selected)

    def _put(self, kind: str, data: Any) -> Labels:
        is_multiscale = isinstance(data, list) and len(data) > 1
        full = data[0] if isinstance(data, list) else data
        data = data if is_multiscale else full
        layer = self._present(kind)
        if layer is not None and (layer.multiscale, layer.ndim) == (is_multiscale, full.ndim):
            layer.data = data
            return layer
        if layer is not None:
            self.viewer.layers.remove(layer)
        self._layers[kind] = layer = Labels(
            data,
            name=f"{self.choice.name} {kind}",
            multiscale=is_multiscale,
            colormap=self._colours(kind),
            opacity=OPACITY if kind == "classes" else 1,
            **placement(self.choice.layers[0], full.ndim),
        )
        self.attach(layer)
        self._insert(layer)
        return layer

    def _insert(self, layer: Labels) -> None:
        """Put `layer` over the image but under what is drawn on it, and leave the brush in hand."""
        layers = self.viewer.layers
        below = [*self.choice.layers, *self._layers.values()]
        active = layers.selection.active
        layers.insert(max(layers.index(each) for each in below if each in layers) + 1, layer)
        if active is not None and not isinstance(active, Image) and active.visible:
            layers.selection.active = active

    def _set_aside(self) -> None:
        layer = self._layers.pop("classes")
        layer.name = f"{layer.name} (edited)"
        layer.colormap, layer.visible = class_colours(), False
        show_info(f"Your edits are kept in the hidden layer '{layer.name}'.")
