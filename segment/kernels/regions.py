"""Loops over finished labels."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from segment.kernels.compiler import kernel

RUN = 64  # so many pixels with one key are added up at once


@kernel
def add_up(values: NDArray[Any], axes: Sized, keys: NDArray[Any], totals: NDArray[Any]) -> None:
    """Add each pixel's interleaved `values`, and a count of 1, to the row of `totals` for its key.

    `totals` has shape (4, keys, channels + 1): neighbours mostly share a key, and adding to
    four copies in turn lets the additions overlap.
    """
    channels = len(axes)
    for start in range(0, keys.size, RUN):
        first, key, strangers = uint64(start), uint64(keys[start]), 0
        count = min(RUN, keys.size - start)
        for i in range(count):
            strangers |= keys[first + uint64(i)] ^ keys[first]
        if count == RUN and not strangers:
            for c in range(channels):
                total = totals[0, key, c]
                for i in range(RUN):
                    total += values[uint64((start + i) * channels + c)]
                totals[0, key, c] = total
            totals[0, key, channels] += RUN
            continue
        for i in range(start, start + count):
            key = uint64(keys[uint64(i)])
            for c in range(channels):
                totals[i & 3, key, c] += values[uint64(i * channels + c)]
            totals[i & 3, key, channels] += 1


@kernel
def vote_around(
    labels: NDArray[np.uint8], holes: NDArray[np.intp], winners: NDArray[np.uint8],
    votes: NDArray[np.uint8],
) -> None:  # fmt: skip
    """Write the commonest class among the neighbours of each flat position in `holes`, or 0.

    Ties go to the lowest id. `votes` is 256 zeros of scratch space.
    """
    height, width = labels.shape
    for i in range(holes.size):
        row, column = divmod(holes[i], width)
        rows = range(max(row - 1, 0), min(row + 2, height))
        columns = range(max(column - 1, 0), min(column + 2, width))
        winner = most = 0
        for y in rows:
            for x in columns:
                label = np.int64(labels[y, x])
                if 0 < label < 255:
                    votes[label] += 1
                    if votes[label] > most or (votes[label] == most and label < winner):
                        winner, most = label, np.int64(votes[label])
        for y in rows:
            for x in columns:
                votes[labels[y, x]] = 0
        winners[i] = winner
