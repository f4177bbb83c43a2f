"""Label a large image task by task, with the very code that labels a small one."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segment.errors import SettingsError
from segment.image import Image, PixelSize
from segment.model import Model, Result
from segment.model.patches import Patch
from segment.outputs.counts import Count, add_counts, count
from segment.outputs.overlay import OVERLAY_SIDE
from segment.reading import to_profile
from segment.tiles import pyramid
from segment.tiles.blocks import Block, tasks
from segment.tiles.pyramid import Cutter, Tiles
from segment.tiles.rasters import Ids, Raster
from segment.tiles.running import Runner
from segment.tiles.sampling import is_small, own_units

LARGEST_HALO = 2200

Labels = NDArray[np.uint8]


@dataclass(frozen=True, kw_only=True)
class Counted:
    """What one pass over a large image finds.

    Attributes
    ----------
    path : Path or None
        The mask, if one was written.
    small, small_labels : Image, ndarray
        Every nth pixel of the middle plane, from which `misfit` and `patches` are estimated.
    """

    path: Path | None
    counts: list[Count]
    shape: tuple[int, ...]
    white: float
    pixel_size: PixelSize | None
    dpi: tuple[float, float] | None
    small: Image
    small_labels: Labels
    misfit: float
    patches: tuple[Patch, ...]


class _Part(NamedTuple):
    """What one task finds. Each glimpse is a place in the small picture, its pixels and labels."""

    counts: list[Count]
    tiles: Tiles
    glimpses: list[tuple[tuple[slice, slice], NDArray[np.generic], Labels]]


@dataclass(frozen=True, kw_only=True)
class Job:
    """An image and a model. Given `labels`, those are counted rather than predicted."""

    raster: Raster
    model: Model
    white: float
    mask: Ids | None = None
    labels: Ids | None = None

    @property
    def halo(self) -> int:
        return 0 if self.labels else self.model.halo

    @property
    def step(self) -> int:
        """The distance between the pixels of the small picture."""
        return math.ceil(max(self.raster.shape[-2:]) / OVERLAY_SIDE)

    def label(self, block: Block) -> Labels:
        """Return the labels that the whole image has in `block`."""
        return np.concatenate([labels for _, _, labels, _ in self._bands(block)])

    def count(self, task: Block) -> _Part:
        return self._run(task, encoded=False)

    def count_and_encode(self, task: Block) -> _Part:
        return self._run(task, encoded=True)

    def _run(self, task: Block, *, encoded: bool) -> _Part:
        part = _Part([], {}, [])
        counts, cutter = [], Cutter(task)
        for band, pixels, labels, regions in self._bands(task):
            counts.append(count(pixels, labels, regions, band.plane))
            if band.plane == math.prod(self.raster.shape[:-2]) // 2:
                part.glimpses.append(self._glimpse(band, pixels, labels))
            if encoded:
                part.tiles.update(cutter.add(band, labels))
        return part._replace(counts=add_counts(counts))

    def _bands(
        self, task: Block
    ) -> Iterator[tuple[Block, NDArray[np.generic], Labels, NDArray[np.integer] | None]]:
        """Yield each band of a task with its pixels, its labels and the mask's values."""
        bands = list(task.bands(self.halo))
        outers = [band.grown(self.halo, self.raster.shape) for band in bands]
        for band, outer, image in zip(bands, outers, self.raster.read_bands(outers), strict=True):
            image = to_profile(image, self.model.units.profile)
            regions = self.mask.read(outer) if self.mask else None
            if self.labels:
                labels = self.labels.read(outer)
            else:
                labels = self.model.predict_conformed(
                    image, self.white, image.within(regions)
                ).labels
            inner = band.inside(outer)
            yield (
                band,
                image.pixels[inner],
                labels[inner],
                None if regions is None else regions[inner],
            )

    def _glimpse(
        self, band: Block, pixels: NDArray[np.generic], labels: Labels
    ) -> tuple[tuple[slice, slice], NDArray[np.generic], Labels]:
        step = self.step
        top, bottom, left, right = (math.ceil(edge / step) for edge in band[1:])
        chosen = np.s_[-band.top % step :: step, -band.left % step :: step]
        return (
            (slice(top, bottom), slice(left, right)),
            pixels[chosen].copy(),
            labels[chosen].copy(),
        )


def plan(
    raster: Raster, model: Model, runner: Runner, mask: Ids | None = None, labels: Ids | None = None
) -> Job:
    """Check that `model` can label `raster` tile by tile."""
    if model.halo > LARGEST_HALO and not labels and not is_small(raster):
        raise SettingsError(
            "this clean-up looks too far to be done tile by tile; keep min-size to 2000 or less"
        )
    white = model.units.white_for(own_units(raster, runner))
    return Job(raster=raster, model=model, white=white, mask=mask, labels=labels)


def run(job: Job, runner: Runner, path: Path | None = None) -> Counted:
    """Count every pixel, and write the labels to `path` if it is given."""
    raster, step = job.raster, job.step
    shape, header = raster.shape, raster.header
    small_shape = tuple(math.ceil(side / step) for side in shape[-2:])
    small = raster.converter(np.zeros((*small_shape, raster.stored.shape[-1]), raster.stored.dtype))
    small = Image(pixels=small.pixels, profile=job.model.units.profile)
    small_labels = np.empty(small_shape, np.uint8)
    counts = {}
    blocks = tasks(shape, raster.grain)
    mask = pyramid.writing(path, shape, header.pixel_size, raster.stored.geotags) if path else None
    with mask or nullcontext() as spool:
        for index, part in runner.unordered(job.count_and_encode if path else job.count, blocks):
            counts[index] = part.counts
            for place, pixels, labels in part.glimpses:
                small.pixels[place], small_labels[place] = pixels, labels
            if spool:
                spool.add(part.tiles)
    seen = Result(labels=small_labels, model=job.model, image=small, white=job.white)
    middle = math.prod(shape[:-2]) // 2
    return Counted(
        path=path,
        counts=add_counts([counts[index] for index in range(len(blocks))]),
        shape=shape,
        white=job.white,
        pixel_size=header.pixel_size,
        dpi=header.dpi,
        small=small,
        small_labels=small_labels,
        misfit=seen.misfit,
        patches=tuple(
            Patch(each.pixels * step**2, each.colour, middle, each.y * step, each.x * step)
            for each in seen.patches
        ),
    )
