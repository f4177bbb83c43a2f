"""A whole results folder at a glance: the totals, and the images that deserve a look."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from segment.outputs.measurement import LostPatch, Measurement, Scale
from segment.settings import TRIMMED

POOR_FIT = 2.0  # times the usual distance from the model


class Misfit(NamedTuple):
    name: str
    times_usual: float

    @property
    def is_poor(self) -> bool:
        return self.times_usual >= POOR_FIT


@dataclass
class Overview:
    """Totals over all images.

    Attributes
    ----------
    classes, pixels : dict
        The name and the number of pixels, by id.
    uncalibrated, edited : list of str
        The images with no pixel size, and those whose masks were corrected by hand.
    worst : list of Misfit
        Every image that shares the model, the worst fit first.
    patches : dict
        By image, the connected patches that it lost to trimming; the greatest loss first.
    """

    images: int = 0
    channels: int = 0
    has_regions: bool = False
    classes: dict[int, str] = field(default_factory=dict)
    pixels: Counter[int] = field(default_factory=Counter)
    uncalibrated: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    worst: list[Misfit] = field(default_factory=list)
    patches: dict[str, tuple[LostPatch, ...]] = field(default_factory=dict)

    @property
    def has_areas(self) -> bool:
        return len(self.uncalibrated) < self.images

    def share(self, label: int) -> float:
        return self.pixels[label] / max(self.pixels.total(), 1)

    @property
    def rows(self) -> dict[int, str]:
        """The names of the classes, and then of the trimmed pixels."""
        return with_trimmed(self.classes)


def with_trimmed(classes: dict[int, str]) -> dict[int, str]:
    return dict(sorted(classes.items())) | {TRIMMED: "trimmed"}


def overview_of(measurements: Iterable[Measurement], scale: Scale) -> Overview:
    overview = Overview()
    misfits = {}
    for each in measurements:
        overview.images += 1
        overview.classes |= each.classes
        overview.has_regions |= len({count.region for count in each.counts}) > 1
        for count in each.counts:
            overview.channels = max(overview.channels, len(count.sums))
            if count.label in each.classes or count.label == TRIMMED:
                overview.pixels[count.label] += count.pixels
        if each.calibration(scale) is None:
            overview.uncalibrated.append(each.name)
        if each.is_edited:
            overview.edited.append(each.name)
        if each.misfit is not None:
            misfits[each.name] = each.misfit
        if each.patches:
            overview.patches[each.name] = each.patches
    overview.worst = _ranked(misfits)
    overview.patches = dict(
        sorted(overview.patches.items(), key=lambda item: -sum(lost.pixels for lost in item[1]))
    )
    return overview


def _ranked(misfits: dict[str, float]) -> list[Misfit]:
    # Odd images in the pool raise the model's own figure, so the median image may be the norm.
    usual = min(1.0, median(misfits.values()) or 1.0) if misfits else 1.0
    ranked = sorted(misfits.items(), key=lambda item: -item[1])
    return [Misfit(name, misfit / usual) for name, misfit in ranked]
