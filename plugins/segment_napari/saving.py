"""The worker's side of taking results away: exports, a folder, and the command that repeats it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import segment
from segment_napari.fitting import Outcome
from segment_napari.runner import Job

THIS_MODEL, NEW_MODEL, OWN_MODELS = "this model", "one new model", "a model per image"
UNSAVED_IMAGE = "IMAGE"
MOST_LISTED = 3


def export(
    outcome: Outcome, place: Path, folder: str, name: str, labels: Any, job: Job, **how: Any
) -> Any:
    """Write one image's results, with any edits, in `place` or else in a new `folder` there."""
    if not segment.is_results_folder(place) and any(place.iterdir()):
        place /= folder
    labels = None if labels is None else np.array(labels)
    how |= {"progress": job.report, "cancel": job.cancelled}
    return segment.export_result(
        outcome.result, place, labels=labels, name=name, regions=outcome.mask, **how
    )


def run_folder(outcome: Outcome, folder: Path, model: str, job: Job, **how: Any) -> Any:
    how |= {"progress": job.report, "cancel": job.cancelled}
    if model == THIS_MODEL:
        return segment.segment_files(folder, model=outcome.model, **how)
    settings = outcome.model.settings
    # Another fit may number the classes otherwise, and a name on the wrong one would mislead.
    settings = segment.Settings.from_keywords(settings, names=(), merge=())
    return segment.segment_files(folder, settings, per_image=model == OWN_MODELS, **how)


def needs_model_file(outcome: Outcome) -> bool:
    """Whether no flags give this model, as it was painted or loaded."""
    return outcome.is_painted or outcome.fitted is outcome.request.loaded


def command(
    outcome: Outcome,
    model: Path | None,
    region: Path | None,
    *,
    exports: Sequence[str],
    pixel_size: segment.PixelSize | None,
) -> str:
    """Write the `model` and `region` that the command needs, and return it."""
    if model and not outcome.is_unchanged_loaded:
        outcome.model.save(model)
    if region:
        inside = np.asarray(outcome.mask).astype(bool).view(np.uint8)
        region = segment.write_ids(region.with_suffix(""), inside, outcome.result.image)
    flags = ["--model", str(model)] if model else []
    flags += ["--mask", str(region)] if region else []
    flags += [word for name in exports for word in ("--export", name)]
    if pixel_size and pixel_size.y == pixel_size.x and pixel_size.unit != "unit":
        flags += ["--pixel-size", f"{pixel_size.x}{pixel_size.unit}"]
    settings = segment.Settings() if model else outcome.model.settings
    path = outcome.result.image.path
    return segment.command_line([path.absolute() if path else UNSAVED_IMAGE], settings, *flags)


def failures_text(failures: dict[str, str]) -> str:
    listed = [
        reason if reason.startswith(Path(name).name) else f"{name}: {reason}"
        for name, reason in list(failures.items())[:MOST_LISTED]
    ]
    rest = len(failures) - len(listed)
    return "\n".join(
        [f"{len(failures)} failed.", *listed, *[f"report.html lists {rest} more."][:rest]]
    )
