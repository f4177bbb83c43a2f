"""From brush strokes to a model: several are fitted, and the strokes and the judge choose."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from segment.cloud import Cloud, Painted
from segment.errors import InputError, SettingsError
from segment.fitting.strokes import fit_painted
from segment.model import Model
from segment.selection.automatic import finished, prepare
from segment.selection.candidates import Candidate, plain
from segment.selection.judge import has_hue
from segment.settings import Settings

FAITHFULNESS = 3.0  # what keeping every painted pixel's id is worth, on the judge's scale
POOR_RECALL = 0.6


def fit_strokes(cloud: Cloud, settings: Settings) -> Model:
    """Return the model of a cloud with painted pixels, whose ids the classes keep."""
    painted = _checked(cloud.painted, settings)
    settings, judge = prepare(cloud, settings)
    is_colour = cloud.units.channels == 3 and has_hue(cloud.colours)
    candidates = []
    for space in [settings.space] if settings.space else ["lab" if is_colour else "rgb", "od"]:
        explicit = replace(plain(settings), space=space)
        for model in fit_painted(cloud, painted, explicit):
            score = judge.score(judge.labels(model)) + FAITHFULNESS * _recall(model, painted).mean()
            candidates.append(Candidate(model.settings, score, model))
    best = max(candidates, key=lambda candidate: candidate.score)
    model = finished(best, settings, judge).model
    notes = tuple(
        f"only {recall:.0%} of the pixels painted {label} get that class: "
        "their colours are much like another class's"
        for label, recall in zip(model.ids, _recall(best.model, painted), strict=True)
        if recall < POOR_RECALL
    )
    return replace(model, notes=model.notes + notes)


def _checked(painted: Painted | None, settings: Settings) -> Painted:
    conflicts = {
        "dims": settings.dims,
        "method": settings.method != "auto",
        "published": settings.published,
        "choose_k": settings.choose_k,
        f"refine {settings.refine}": settings.refine == "mcd",
    }
    for name in (name for name, given in conflicts.items() if given):
        raise SettingsError(f"strokes define the classes themselves; leave out {name}")
    ids = [] if painted is None else np.unique(painted.ids).tolist()
    if painted is None or not ids:
        raise InputError("the strokes paint no pixel that counts; paint each class with its own id")
    if len(ids) == 1:
        raise InputError(
            f"the strokes hold one class only ({ids[0]}); paint at least two, the background too"
        )
    if settings.k not in (None, len(ids)):
        raise SettingsError(
            f"k is {settings.k}, but the strokes hold {len(ids)} classes; leave out k"
        )
    return painted


def _recall(model: Model, painted: Painted) -> NDArray[np.float64]:
    """Return the share of each class's painted pixels that `model` gives their painted id."""
    kept = np.bincount(painted.ids, model.classify(painted.colours) == painted.ids)
    ids = list(model.ids)
    return kept[ids] / np.bincount(painted.ids)[ids]
