"""The work on one file. It may run on another machine, or twice, so it only writes drafts."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment import tiles
from segment.arrays import as_image
from segment.batch.drafts import Done, Drafts, Recipe
from segment.batch.ledger import Ledger, Record
from segment.batch.plan import stamp_inputs
from segment.batch.sources import Source
from segment.batch.stamps import digest_of
from segment.batch.workers import Spread
from segment.errors import InputError
from segment.image import Image
from segment.model import Model, Result
from segment.outputs.masks import write_ids
from segment.outputs.measurement import Measurement
from segment.outputs.measuring import (
    count_planes,
    measure,
    measure_counts,
    with_fit,
    with_labels,
)
from segment.outputs.palette import PALETTE
from segment.pipeline import fit_cloud, sample_size, segment_image
from segment.reading import read_image, read_labels


@dataclass(frozen=True, kw_only=True)
class Labelling:
    """An image to label. Fitting may have left its pixels, or even its result, `at_hand`."""

    source: Source
    stem: str
    recipe: Recipe
    at_hand: Image | Result | None = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def path(self) -> Path:
        return self.source.path

    def run(self, spread: Spread | None = None) -> Done:
        inputs = stamp_inputs(self.source, self.recipe.folder)
        drafts = Drafts(self.recipe, self.stem)
        measurement, model, mask = (
            self._label_large(drafts, spread) if spread else self._label(drafts)
        )
        return drafts.finish(measurement, model, inputs, drafts.name_of(mask))

    def _label(self, drafts: Drafts) -> tuple[Measurement, Model, Path]:
        source, recipe = self.source, self.recipe
        regions = read_labels(source.mask) if source.mask else None
        result = self.at_hand or read_image(source.path)
        if isinstance(result, Image) and recipe.model:
            result = recipe.model.predict(result, mask=regions)
        elif isinstance(result, Image):
            result = segment_image(result, recipe.settings, mask=regions, strokes=source.strokes)
        mask = write_ids(drafts.mask_base, result.labels, result.image)
        return measure_and_draw(self.name, result, regions, drafts), result.model, mask

    def _label_large(self, drafts: Drafts, spread: Spread) -> tuple[Measurement, Model, Path]:
        source, model = self.source, self.recipe.model
        if model is None:
            settings = self.recipe.settings
            cloud = tiles.summarise_large(
                source.path,
                mask=source.mask,
                strokes=source.strokes,
                size=sample_size(settings),
                preview=settings.is_automatic,
                **spread,
            )
            model = tiles.settle_large(fit_cloud(cloud, settings), cloud, source.path, source.mask)
        counted = tiles.label_large(
            source.path, model, drafts.mask_base, mask=source.mask, **spread
        )
        assert counted.path
        return measure_large(self.name, counted, model, drafts), model, counted.path


@dataclass(frozen=True, kw_only=True)
class Recount:
    """An image whose mask is there, to be counted and drawn again.

    Without its `path`, it is only counted.
    """

    record: Record
    recipe: Recipe
    path: Path | None
    mask: Path | None

    @property
    def name(self) -> str:
        return self.record.name

    def run(self, spread: Spread | None = None) -> Done:
        record, recipe = self.record, self.recipe
        earlier = Ledger(recipe.folder).measurement(record.name)
        model = recipe.model or Model.from_json(earlier.model or "")
        model = model.with_cleanup(names=recipe.settings.names)
        labels, drafts = recipe.folder / record.labels, Drafts(recipe, record.stem)
        digest = digest_of(labels)
        if self.path is None:
            measurement = self._count_alone(_read_edited(labels), model, earlier)
        elif spread:
            counted = tiles.count_large(self.path, labels, model, mask=self.mask, **spread)
            measurement = measure_large(self.name, counted, model, drafts)
        else:
            result = with_labels(as_image(read_image(self.path)), _read_edited(labels), model)
            regions = read_labels(self.mask) if self.mask else None
            measurement = measure_and_draw(self.name, result, regions, drafts)
        written = record.files[record.labels]
        done = drafts.finish(
            measurement, model, record.inputs, record.labels, written=written, counted=digest
        )
        return done if self.path else done._replace(record=replace(done.record, look=""))

    def _count_alone(self, labels: NDArray[Any], model: Model, earlier: Measurement) -> Measurement:
        if not self.mask and len({count.region for count in earlier.counts}) > 1:
            raise InputError("the mask with its regions has changed or gone; run segment again")
        if labels.shape != earlier.shape:
            raise InputError(f"its labels have shape {labels.shape}, not {earlier.shape}")
        planes = np.zeros((earlier.planes, *labels.shape[-2:], 1), np.uint8)
        counts = count_planes(planes, labels, read_labels(self.mask) if self.mask else None)
        counts = [count._replace(sums=()) for count in counts]
        return measure_counts(self.name, counts, model, earlier.white, earlier)


Task = Labelling | Recount


def process(task: Task, spread: Spread | None = None) -> Done:
    return task.run(spread)


def measure_and_draw(
    name: str, result: Result, regions: NDArray[Any] | None, drafts: Drafts
) -> Measurement:
    measurement = measure(name, result, regions)
    measurement = with_fit(measurement, result.model, result.misfit, result.patches)
    return drafts.draw(measurement, result, regions)


def measure_large(name: str, counted: "tiles.Counted", model: Model, drafts: Drafts) -> Measurement:
    measurement = measure_counts(name, counted.counts, model, counted.white, counted)
    measurement = with_fit(measurement, model, counted.misfit, counted.patches)
    if drafts.recipe.exports and counted.job.raster.stored.fits_in_memory:
        return drafts.draw(measurement, *counted.in_memory())
    return drafts.draw_overlay(measurement, counted.small.pixels, counted.small_labels)


def _read_edited(path: Path) -> NDArray[Any]:
    return read_labels(path, palette=PALETTE)
