"""Brush strokes that change while the cloud stays, as they do in a viewer."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.arrays import LazyImage
from segment.cloud import Cloud, Painted, sample_strokes, spread
from segment.image import Image
from segment.model import Model

LAZY_PIXELS = 2**14
EXAMPLES = 4096
DABS_COMPARED = 256
STROKES_PER_EXAMPLE = 0.5  # a small dab is repeated, so that its class's examples do not drown it


def add_strokes(cloud: Cloud, image: Image, strokes: NDArray[Any], *, mask: Any = None) -> Cloud:
    """Return the cloud of `image` with the colours under `strokes`, in which 0 is unpainted.

    For a lazy image, `strokes` may be a reduced copy that spans it.
    """
    if isinstance(image, LazyImage):
        (image, strokes), mask = _under(image, strokes), None
    image, white = cloud.units.conform(image)
    return replace(cloud, painted=sample_strokes(image, image.within(mask), white, strokes))


def keep_classes(cloud: Cloud, model: Model) -> Cloud:
    """Return a painted cloud whose strokes correct the classes of `model`, and do not replace them.

    Examples of each class join the strokes. Those that are more like a stroke that contradicts
    the model than like their own class are left out, since they are what is being corrected.
    """
    if cloud.painted is None or not len(cloud.painted.ids):
        return cloud
    dabs, ids = cloud.painted
    examples = cloud.thinned(EXAMPLES).colours
    labels = model.classify(examples)
    points, overruled = model.coordinates(examples), model.classify(dabs)
    kept = np.ones(len(labels), bool)
    for label in np.unique(labels):
        against = model.coordinates(dabs[(overruled == label) & (ids != label)])
        if len(against):
            own = points[labels == label]
            against = against[spread(len(against), DABS_COMPARED)]
            middle = np.median(own, axis=0)
            own, against = own - middle, against - middle
            kept[labels == label] = (2 * own @ against.T <= np.square(against).sum(axis=1)).all(
                axis=1
            )
    parts = [(examples[kept], labels[kept])]
    for label in np.unique(ids):
        own = dabs[ids == label]
        count = max(len(own), int(STROKES_PER_EXAMPLE * np.count_nonzero(labels[kept] == label)))
        parts.append((own[np.arange(count) % len(own)], np.full(count, label, np.uint8)))
    return replace(cloud, painted=Painted(*map(np.concatenate, zip(*parts, strict=True))))


def _under(image: Image, strokes: NDArray[Any]) -> tuple[Image, NDArray[Any]]:
    """Read only the pixels under `strokes`; return them and their ids as images of one row."""
    positions = np.flatnonzero(strokes != 0)
    cells = np.unravel_index(positions[spread(len(positions), LAZY_PIXELS)], strokes.shape)
    places = tuple(
        (2 * cell + 1) * full // (2 * reduced)
        for cell, full, reduced in zip(cells, image.shape, strokes.shape, strict=True)
    )

    def row(array: Any) -> Any:
        return None if array is None else np.asarray(array.vindex[places])[np.newaxis]

    under = Image(pixels=row(image.pixels), valid=row(image.valid), profile=image.profile)
    return under, strokes[cells][np.newaxis]
