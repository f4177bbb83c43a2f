"""The per-pixel passes. They work on planar float32 colours, in which NaN marks a missing pixel.

Indices are unsigned, because the test for a negative index keeps a loop from vectorising.
"""

from collections.abc import Sized
from typing import Any

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

Planar = NDArray[np.float32]

BLOCK = 512
# Texture is mostly light and shade, and noise is not, so a step in brightness counts for less.
BRIGHTNESS_WEIGHT = 0.125

kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


@kernel
def load(
    rows: NDArray[Any], axes: Sized, box: tuple[int, ...], white: float, out: Planar, at: int,
    stride: int,
) -> None:  # fmt: skip
    """Copy `box` (top, bottom, left, right) of interleaved `rows` into `out`, divided by `white`.

    The box's first pixel goes to column `at`, and its rows lie `stride` columns apart.
    """
    top, bottom, left, right = box
    channels = len(axes)
    for y in range(top, bottom):
        source = rows[y, left * channels : right * channels]
        start = uint64(at + (y - top) * stride)
        for x in range(right - left):
            for c in range(channels):
                value = np.float32(source[uint64(x * channels + c)])
                out[c, start + uint64(x)] = value / np.float32(white)


@kernel
def gather(
    rows: NDArray[Any], axes: Sized, ys: NDArray[np.intp], xs: NDArray[np.intp], reach: int,
    white: float, out: Planar,
) -> None:  # fmt: skip
    """Copy the square within `reach` of each (y, x) into `out`, one run per place in the square."""
    channels = len(axes)
    height, width = rows.shape[0], rows.shape[1] // channels
    for i in range(ys.size):
        at = i
        for y in range(ys[i] - reach, ys[i] + reach + 1):
            for x in range(xs[i] - reach, xs[i] + reach + 1):
                inside = 0 <= y < height and 0 <= x < width
                for c in range(channels):
                    value = np.float32(np.nan)
                    if inside:
                        value = np.float32(rows[uint64(y), uint64(x * channels + c)])
                    out[c, uint64(at)] = value / np.float32(white)
                at += ys.size


@kernel
def isolate(colours: Planar, axes: Sized, step: int, stride: int, out: Planar) -> None:
    """Write each pixel's summed squared distance to the two most alike of its eight neighbours.

    The 3 x 3 square of pixel i starts at column i; its columns lie `step` apart, its rows `stride`.
    """
    discount = np.float32((1 - BRIGHTNESS_WEIGHT) / len(axes))
    centre = uint64(step + stride)
    closest = np.empty(BLOCK, np.float32)
    second = np.empty(BLOCK, np.float32)
    for start in range(0, out.size, BLOCK):
        count = min(BLOCK, out.size - start)
        for i in range(count):
            closest[i] = second[i] = np.inf
        here = centre + uint64(start)
        for place in (0, 1, 2, 3, 5, 6, 7, 8):
            there = uint64(start + place % 3 * step + place // 3 * stride)
            for i in range(count):
                squares = total = np.float32(0)
                for c in range(len(axes)):
                    gap = colours[c, here + uint64(i)] - colours[c, there + uint64(i)]
                    squares += gap * gap
                    total += gap
                distance = squares - discount * total * total
                first, next_ = closest[i], second[i]
                loser = first if distance < first else distance
                closest[i] = distance if distance < first else first
                second[i] = loser if loser < next_ else next_
        for i in range(count):
            both = closest[i] + second[i]
            out[uint64(start + i)] = both if both < np.inf else np.float32(0)


@kernel
def cheapest(
    colours: Planar, axes: Sized, at: int, components: tuple[Planar, Planar, Planar, Planar],
    costs: Planar, labels: Planar,
) -> None:  # fmt: skip
    """Write the least cost of each pixel from column `at` on, and its component's label.

    `components` is (centres, upper triangular transforms or none, offsets, labels). Missing
    pixels get an infinite cost and the label 255.
    """
    centres, transforms, offsets, ids = components
    best = np.empty(BLOCK, np.float32)
    owner = np.empty(BLOCK, np.float32)
    for start in range(0, costs.size, BLOCK):
        count = min(BLOCK, costs.size - start)
        first = uint64(at + start)
        for i in range(count):
            best[i], owner[i] = np.inf, 255
        for j in range(len(centres)):
            offset, label = offsets[j], ids[j]
            for i in range(count):
                cost = offset
                for r in range(len(axes)):
                    along = colours[r, first + uint64(i)] - centres[j, r]
                    if len(transforms):
                        along *= transforms[j, r, r]
                        for c in range(r + 1, len(axes)):
                            gap = colours[c, first + uint64(i)] - centres[j, c]
                            along += transforms[j, r, c] * gap
                    cost += along * along
                least, held = best[i], owner[i]
                # Arithmetic, because a choice would become a masked store, which is slow on AMD.
                owner[i] = held + (label - held) * np.float32(cost < least)
                best[i] = cost if cost < least else least
        for i in range(count):
            costs[uint64(start + i)] = best[i]
            labels[uint64(start + i)] = owner[i]
