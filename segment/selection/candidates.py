"""The settings that automatic mode tries, and their ranking."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from segment.cloud import Cloud
from segment.colour import free_dimensions
from segment.fitting import fit_model
from segment.model import Model
from segment.selection.judge import WORST, Judge, has_hue
from segment.selection.small_classes import count_wasted
from segment.settings import Settings
from segment.threads import map_threads


class Recipe(NamedTuple):
    """A colour space, the dimension of every class, and a refinement."""

    space: str
    dim: int
    refine: str


class Candidate(NamedTuple):
    """Explicit settings, the judge's score (higher is better), and their model.

    `chosen` marks automatic mode's own choice in a comparison.
    """

    settings: Settings
    score: float
    model: Model
    chosen: bool = False


# The first wins a tie.
FOR_COLOUR = (
    Recipe("rgb", 0, "none"),
    Recipe("lab", 0, "none"),
    Recipe("lab", 0, "mixture"),
    Recipe("lab", 1, "mixture"),
    Recipe("rgb", 1, "mixture"),
    Recipe("od", 1, "gaussian"),
    Recipe("chromaticity", 0, "gaussian"),
    Recipe("ab", 0, "mixture"),
)
# Density spreads the dark colours out, so a spare class can go to a rare dark thing, such as a
# lesion. Two classes have none to spare.
FOR_A_SPARE_CLASS = Recipe("od", 0, "mixture")
FOR_GREY = tuple(
    Recipe(space, 0, refine)
    for space in ("rgb", "od")
    for refine in ("none", "gaussian", "mixture")
)
_FOR_OTHER_CHANNELS = {"lab": "rgb", "ab": "chromaticity"}


def recipes_for(cloud: Cloud, k: int) -> tuple[Recipe, ...]:
    if k == 1:
        return (Recipe("rgb", 0, "none"),)
    if not has_hue(cloud.colours):
        return FOR_GREY
    return (*FOR_COLOUR, FOR_A_SPARE_CLASS) if k > 2 else FOR_COLOUR


def spell_out(
    cloud: Cloud, settings: Settings, recipes: Iterable[Recipe], k: int
) -> list[Settings]:
    """Return each recipe as explicit settings that keep all that was given, without repeats."""
    channels = cloud.units.channels
    spelt = []
    for space, dim, refine in recipes:
        space = settings.space or (
            space if channels == 3 else _FOR_OTHER_CHANNELS.get(space, space)
        )
        dims = (min(dim, free_dimensions(space, channels) - 1),) * k
        each = replace(settings, k=None, dims=dims, space=space, refine=settings.refine or refine)
        if each not in spelt:
            spelt.append(each)
    return spelt


def ranked(cloud: Cloud, judge: Judge, tried: list[Settings]) -> list[Candidate]:
    """Fit each of `tried`, and return them best first."""
    candidates = map_threads(lambda each: _judged(cloud, judge, each), tried)
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _judged(cloud: Cloud, judge: Judge, settings: Settings) -> Candidate:
    model = fit_model(cloud, plain(settings))
    score = judge.score(judge.labels(model)) + WORST * count_wasted(cloud, judge, model)
    return Candidate(model.settings, score, model)


def plain(settings: Settings) -> Settings:
    """Leave out what refers to classes by id: it must neither sway nor stop a trial fit."""
    return replace(settings, merge=(), names=())
