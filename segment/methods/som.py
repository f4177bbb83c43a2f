"""Kohonen's self-organising map: prototypes on a grid, each pulled along with its neighbours."""

from dataclasses import dataclass

import numpy as np

from segment.distances.points import Floats, distinct
from segment.errors import SettingsError
from segment.methods.lloyd import random_points
from segment.methods.representatives import fit_of_centres, pooled
from segment.model.shapes import Components, Fit
from segment.options import option
from segment.settings import Settings


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    rows: int = option(1, "the rows of the grid, which has k nodes", least=1)


def fit(points: Floats, weights: Floats, settings: Settings, options: Options) -> Fit:
    points, weights = pooled(points, weights)
    random = np.random.default_rng(settings.seed)
    grid = train_map(points, weights, settings.k or 1, options.rows, random)
    nodes = grid.reshape(-1, points.shape[1])
    error = np.average(Components.nearest(nodes).costs(points).min(axis=0), weights=weights)
    return fit_of_centres(nodes, float(error), grid=grid)


def train_map(
    points: Floats, weights: Floats, k: int, rows: int, random: np.random.Generator
) -> Floats:
    """Return the prototypes, as an array of shape (rows, k / rows, p)."""
    if k % rows:
        raise SettingsError(f"a grid of {rows} rows cannot have {k} nodes; make k a multiple")
    points, weights = distinct(points, weights)
    nodes = np.resize(random_points(points, weights, k, random), (k, points.shape[1]))
    places = np.indices((rows, k // rows)).reshape(2, k, 1)
    apart = ((places - places.transpose(0, 2, 1)) ** 2).sum(axis=0)[..., np.newaxis]
    steps = max(5000, 500 * k)
    drawn = points[random.choice(len(points), steps, p=weights / weights.sum())]
    rates = np.geomspace(0.5, 0.01, steps)
    radii = np.geomspace(max(rows, k // rows) / 2, 0.1, steps)
    for point, rate, falloff in zip(drawn, rates, -0.5 / radii**2, strict=True):
        pulls = point - nodes
        winner = np.vecdot(pulls, pulls).argmin()
        nodes += rate * np.exp(falloff * apart[winner]) * pulls
    return nodes.reshape(rows, k // rows, -1)
