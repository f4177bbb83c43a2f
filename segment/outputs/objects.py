"""The connected objects of each class: their table and their outlines."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

_SPECK = 36


class Objects(NamedTuple):
    """The objects of one class in one plane. Pixels that share an edge are connected."""

    plane: int
    label: int
    first: int  # objects are numbered through the whole image, from 1
    numbers: NDArray[np.int32]  # per pixel: 0 outside, and from 1 within this class and plane
    boxes: NDArray[np.int32]  # left, top, width, height
    pixels: NDArray[np.int32]
    centroids: NDArray[np.float64]  # x, y

    def mean_colours(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        inside = self.numbers > 0
        numbers = self.numbers[inside] - 1
        sums = [np.bincount(numbers, channel[inside]) for channel in np.moveaxis(pixels, -1, 0)]
        return np.column_stack(sums) / self.pixels[:, np.newaxis]

    def outlines(self) -> Iterator[list[NDArray[np.int32]]]:
        """Yield each object's rings of (x, y) pixel corners: its outside, then its holes."""
        for number, (left, top, width, height) in enumerate(self.boxes.tolist(), start=1):
            inside = self.numbers[top : top + height, left : left + width] == number
            is_speck = width * height <= _SPECK
            rings = _speck_rings(inside.tobytes(), width) if is_speck else _rings(inside)
            yield [ring + self.boxes[number - 1, :2] for ring in rings]


def find_objects(planes: NDArray[np.uint8], classes: Iterable[int]) -> Iterator[Objects]:
    first = 1
    for plane, labels in enumerate(planes):
        for label in classes:
            count, numbers, stats, centres = cv2.connectedComponentsWithStats(
                (labels == label).view(np.uint8), connectivity=4
            )
            if count > 1:
                found: Any = (numbers, stats[1:, :4], stats[1:, 4], centres[1:] + 0.5)
                yield Objects(plane, label, first, *found)
                first += count - 1


@lru_cache(maxsize=4096)
def _speck_rings(inside: bytes, width: int) -> tuple[NDArray[np.int32], ...]:
    """Most objects are specks, of a few shapes."""
    return tuple(_rings(np.frombuffer(inside, bool).reshape(-1, width)))


def _rings(inside: NDArray[np.bool_]) -> Iterator[NDArray[np.int32]]:
    # OpenCV traces through pixel centres. At twice the size those round to the corners of the
    # real pixels, so that a polygon's area is exactly its number of pixels.
    doubled = cv2.resize(inside.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, tree = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index in np.argsort(tree[0, :, 3], kind="stable"):
        ring = (contours[index][:, 0].astype(np.int32) + 1) // 2
        yield ring[np.append(True, (ring[1:] != ring[:-1]).any(axis=1))]
