"""k-means: subspace clustering in which every class is a point."""

from dataclasses import dataclass

from segment.methods import subspace
from segment.model.shapes import Fit, Floats
from segment.settings import Settings


@dataclass
class Options:
    """Its settings are the general ones."""


def fit(points: Floats, weights: Floats, settings: Settings, options: Options) -> Fit:
    return subspace.fit(points, weights, settings, subspace.Options())
