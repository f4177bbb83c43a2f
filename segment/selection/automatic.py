"""Automatic mode: fit several candidates, and keep the one whose borders follow the image."""

from dataclasses import replace

from segment.cloud import Cloud
from segment.fitting import fit_model
from segment.selection.candidates import (
    SMALLEST_CLASS,
    Candidate,
    Recipe,
    ranked,
    recipes_for,
    spell_out,
)
from segment.selection.distinctness import are_distinct, are_far_apart
from segment.selection.judge import Judge
from segment.selection.smoothing import with_smoothing
from segment.selection.specks import speck_share
from segment.selection.uniformity import is_one_material
from segment.settings import Settings

MOST_CLASSES = 12
USUAL_CLASSES = 5  # up to here, classes may be shaded, so lines are tried too
SCOUT_PIXELS = 1500
SCOUT_STARTS = 19
SCOUTS = (Recipe("lab", 0, "gaussian"), Recipe("rgb", 1, "gaussian"))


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
    k = settings.k or count_classes(cloud, settings, judge)
    recipes = recipes_for(cloud) if k > 1 else [Recipe("rgb", 0, "none")]
    return ranked(cloud, judge, spell_out(cloud, settings, recipes, k))


def finished(candidate: Candidate, settings: Settings, judge: Judge) -> Candidate:
    """Give a candidate the smoothing that suits it, and the user's names and merges."""
    model = candidate.model
    if settings.smooth is None:
        model = with_smoothing(model, judge)
    model = model.with_cleanup(merge=settings.merge, names=settings.names)
    return candidate._replace(settings=model.settings, model=model)


def count_classes(cloud: Cloud, settings: Settings, judge: Judge) -> int:
    """Return the most classes that are all distinct; failing that 2, or 1 for a single material."""
    few = cloud.thinned(SCOUT_PIXELS)
    kept = ("alpha", "trim", "space", "scale", "seed")
    quick = Settings(starts=SCOUT_STARTS, **{name: getattr(settings, name) for name in kept})
    named = max([len(settings.names), *(max(group) for group in settings.merge if group)])
    one_material = is_one_material(judge.previews)
    is_real = are_far_apart if one_material else are_distinct
    best = 1 if one_material else 2
    for k in range(best + 1, MOST_CLASSES + 1):
        for scout in spell_out(cloud, quick, SCOUTS[: 1 + (k <= USUAL_CLASSES)], k):
            model = fit_model(few, scout)
            if model.shares.min() >= SMALLEST_CLASS and is_real(judge, judge.labels(model)):
                best = k
                break
    return max(best, named)
