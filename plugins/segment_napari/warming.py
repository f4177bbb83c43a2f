"""Imports and compiles while the user is still opening an image, so that no click waits for it."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from napari.layers import Labels, Shapes

import segment


def warm_up() -> Iterator[None]:
    yield _segment_something()
    for name in segment.METHODS:
        segment.describe_method(name)
        yield
    yield _make_shapes()


@cache
def _segment_something() -> None:
    pixels = np.random.default_rng(0).integers(0, 64, (48, 48, 3), np.uint8)
    pixels[:24, :, 0] += 128
    result = segment.segment_image(pixels, alpha=0.01, smooth=1)
    result.table()
    Labels(result.labels)  # napari's first layer of each kind is slow; these join no viewer


@cache
def _make_shapes() -> None:
    Shapes()
