"""The arrays that the result's layers show, made ready off the GUI thread."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

import segment
from segment_napari.runner import Job

KEPT_BYTES = 2**27  # of each lazy level


class View(NamedTuple):
    """What is on screen: a plane's index, and the level and corners of lazy labels."""

    plane: tuple[int, ...] = ()
    level: int = -1
    corners: tuple[slice, ...] = ()


@dataclass(frozen=True, eq=False)
class Picture:
    """Labels for a layer, as an array or as lazy levels. A rough preview has no more than that.

    Attributes
    ----------
    trimmed : like `labels`
        1 where a pixel is trimmed.
    unedited : ndarray or None
        The labels as they were made, by which any edit of `labels` is known.
    """

    labels: Any
    trimmed: Any = None
    unedited: NDArray[np.uint8] | None = None
    has_trimmed: bool = False

    @classmethod
    def of(cls, labels: NDArray[np.uint8]) -> Self:
        trimmed = labels == segment.TRIMMED
        return cls(labels.copy(), trimmed.view(np.uint8), labels, bool(trimmed.any()))

    def is_like(self, other: "Picture") -> bool:
        """Whether both show the same run's labels."""
        return self is other or (self.unedited is not None and self.unedited is other.unedited)


def lazy_picture(levels: list[Any], view: View, job: Job) -> Picture:
    """Label the chunks in `view` now, so that napari finds them ready; others wait to be seen."""
    levels = [_remembering(level) for level in levels]
    chunks = _chunks(levels[-1], view.plane, ())
    if 0 <= view.level < len(levels) - 1:
        chunks += _chunks(levels[view.level], view.plane, view.corners)
    for done, chunk in enumerate(chunks):
        job.step("Labelling what is in view", done, len(chunks))
        chunk.compute()
    return Picture(levels, [(level == segment.TRIMMED).astype(np.uint8) for level in levels])


def _remembering(level: Any) -> Any:
    import dask.array

    @lru_cache(maxsize=max(KEPT_BYTES // prod(level.chunksize), 1))
    def chunk(index: tuple[int, ...]) -> Any:
        return level.blocks[index].compute(scheduler="synchronous")

    return dask.array.map_blocks(
        lambda block_id: chunk(block_id),
        chunks=level.chunks,
        meta=np.empty((0,) * level.ndim, np.uint8),
        name=f"remembered-{level.name}",
    )


def _chunks(level: Any, plane: tuple[int, ...], corners: tuple[slice, ...]) -> list[Any]:
    """Return the chunks of `level` that a window of one plane touches."""
    spans = [slice(index, index + 1) for index in plane]
    spans += corners or [slice(0, length) for length in level.shape[-2:]]
    touched = []
    for span, sizes in zip(spans, level.chunks, strict=True):
        first, last = np.searchsorted(np.cumsum(sizes), [span.start, span.stop - 1], side="right")
        touched.append(range(first, min(last + 1, len(sizes))))
    return [level.blocks[index] for index in product(*touched)]
