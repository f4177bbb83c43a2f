"""Automatic mode: fit several candidates, and keep the one whose borders follow the image."""

from dataclasses import replace

from segment.cloud import Cloud
from segment.selection.candidates import (
    Candidate,
    Recipe,
    ranked,
    recipes_for,
    spell_out,
)
from segment.selection.counting import count_materials
from segment.selection.judge import Judge
from segment.selection.smoothing import with_smoothing
from segment.selection.specks import speck_share
from segment.settings import Settings


def choose(cloud: Cloud, settings: Settings) -> Settings:
    """Return explicit settings for `cloud` that keep all that `settings` give."""
    settings, judge = prepare(cloud, settings)
    best = search(cloud, settings, judge)[0]
    return finished(best, settings, judge).settings


def prepare(cloud: Cloud, settings: Settings) -> tuple[Settings, Judge]:
    """Trim by isolation, which spares connected patches; and return a judge blind to specks."""
    specks = speck_share(cloud)
    alpha = specks if settings.alpha is None else settings.alpha
    settings = replace(
        settings, alpha=alpha, trim=settings.trim or ("isolation" if alpha else None)
    )
    return settings, Judge(cloud, despeckle=bool(specks))


def search(cloud: Cloud, settings: Settings, judge: Judge) -> list[Candidate]:
    """Return automatic mode's candidates, best first."""
    k = settings.k or count_classes(settings, judge)
    recipes = recipes_for(cloud) if k > 1 else [Recipe("rgb", 0, "none")]
    return ranked(cloud, judge, spell_out(cloud, settings, recipes, k))


def finished(candidate: Candidate, settings: Settings, judge: Judge) -> Candidate:
    """Give a candidate the smoothing that suits it, and the user's names and merges."""
    model = candidate.model
    if settings.smooth is None:
        model = with_smoothing(model, judge)
    model = model.with_cleanup(merge=settings.merge, names=settings.names)
    return candidate._replace(settings=model.settings, model=model)


def count_classes(settings: Settings, judge: Judge) -> int:
    """Return the number of materials, or more if `settings` name or merge a later class."""
    merged = (label for group in settings.merge for label in group)
    return max(count_materials(judge), len(settings.names), *merged)
