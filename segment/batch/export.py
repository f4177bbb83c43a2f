"""Results folders for programs that hold their images in memory, such as the panel."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segment.batch.drafts import Drafts, Recipe
from segment.batch.folder import open_folder
from segment.batch.ledger import Inputs, Ledger
from segment.batch.plan import choose_stems, make_plan, stamp_inputs
from segment.batch.recount import recount_task
from segment.batch.sources import Source, absolute
from segment.batch.update import Outcome, Update, others_in_the_way, retire_orphans
from segment.batch.wanted import Presentation, wanted_state
from segment.batch.work import measure_and_draw
from segment.batch.workers import start_workers
from segment.errors import SettingsError
from segment.model import Result
from segment.outputs.masks import write_ids
from segment.outputs.measurement import Scale
from segment.outputs.measuring import with_labels

_BY_HAND = "edited"  # as a digest it matches no file, so such a mask is never deleted


def export_result(
    result: Result,
    folder: str | Path,
    *,
    labels: NDArray[Any] | None = None,
    name: str | None = None,
    exports: Sequence[str] = (),
    pixel_size: Scale = None,
    background: Sequence[int | str] = (),
) -> Outcome:
    """Write one result to a results folder, as the command would.

    Parameters
    ----------
    labels : ndarray, optional
        The result's labels after they were corrected by hand.
    name : str, optional
        What to call an image that was not read from a file.
    exports, pixel_size, background
        As for `segment_files`.
    """
    presentation = Presentation(exports=exports, pixel_size=pixel_size, background=background)
    is_edited = labels is not None and not np.array_equal(labels, result.labels)
    if labels is not None:
        result = with_labels(result.image, labels, result.model)
    file, model = result.image.path, result.model
    file = absolute(file) if file and file.exists() else None
    name = file.name if file else (name or "image").replace("/", "_").replace("\\", "_")
    path = Path(folder).resolve()
    with open_folder(path) as results, start_workers() as workers:
        plan = make_plan([Source(name, file or path / ".segment" / name)], results)
        source, earlier = plan.entries[0]
        wanted = wanted_state(results.state, model, model.settings, presentation)
        wanted.is_batch |= bool(plan.others)
        if plan.others and wanted.identity != results.state.identity:
            raise SettingsError(others_in_the_way(results, plan.others) + "; choose another folder")
        results.refuse_foreign(wanted.own_files)
        recipe = Recipe.of(path, wanted, model, model.settings)
        drafts = Drafts(recipe, choose_stems([source.name], plan.others)[source.name])
        mask = drafts.name_of(write_ids(drafts.mask_base, result.labels, result.image))
        measurement = measure_and_draw(source.name, result, None, drafts)
        inputs = stamp_inputs(source, path) if file else Inputs()
        outcome = Outcome(folder=path, model=model, labelled=1)
        retire_orphans(results, plan.orphans, outcome)
        update = Update(results, wanted, outcome, [earlier] if earlier else plan.remasked)
        written = _BY_HAND if is_edited else None
        update.commit(drafts.finish(measurement, model, inputs, mask, written=written))
        tasks = [task for each in plan.others for task in recount_task(each, update, recipe)]
        update.run(tasks, workers)
        return update.finish()


def is_results_folder(path: str | Path) -> bool:
    return Ledger(Path(path)).exists()


def list_results(folder: str | Path) -> list[tuple[Path | None, Path]]:
    """Return each image of a results folder, or None if it is gone, with its mask."""
    path = Path(folder).resolve()
    records = sorted(Ledger(path).records(), key=lambda record: record.name)
    return [
        (record.inputs.image.locate(path) if record.inputs.image else None, path / record.labels)
        for record in records
        if (path / record.labels).exists()
    ]
