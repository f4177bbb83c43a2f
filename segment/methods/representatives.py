"""From many pixels to the few that a costly method can take, and from their labels to a rule."""

from typing import Any

import numpy as np

from segment.distances.pairwise import Distance, pairwise
from segment.distances.points import Floats, Labels, cluster_means, distinct
from segment.indices.sums import sums_of_squares
from segment.methods.cells import quantise
from segment.model.shapes import Components, Fit, Flat

CELLS = 1_000
SAMPLE = 500


def pooled(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return at most `CELLS` distinct colours, and how many pixels each stands for."""
    cells = quantise(points, weights, CELLS)
    return distinct(cells.points, cells.weights)


def sampled(points: Floats, weights: Floats, size: int, random: np.random.Generator) -> Floats:
    """Return a uniform sample of the pixels, for methods that read density from their spacing."""
    if len(points) <= size:
        return points
    order = random.permutation(len(points))
    running = np.cumsum(weights[order])
    marks = (np.arange(size) + 0.5) * running[-1] / size
    return points[order[np.searchsorted(running, marks)]]


def with_distances(
    points: Floats, weights: Floats, how: Distance, seed: int
) -> tuple[Floats, Floats, Floats]:
    """Return the representatives that suit the metric, their weights and their distances."""
    if how.metric == "pknng":
        points = sampled(points, weights, SAMPLE, np.random.default_rng(seed))
        points, weights = distinct(points, np.ones(len(points)))
    else:
        points, weights = pooled(points, weights)
    return points, weights, pairwise(points, weights, how)


def fit_of_centres(centres: Floats, objective: float, **details: Any) -> Fit:
    """Return the fit in which a colour takes the nearest of `centres`."""
    rule = Components.nearest(centres)
    return Fit(rule=rule, flats=point_flats(centres), objective=objective, details=details)


def fit_of_labels(points: Floats, weights: Floats, labels: Labels, **details: Any) -> Fit:
    """Return the fit in which a colour takes the label of the nearest of `points`."""
    labels = np.unique(labels, return_inverse=True)[1]
    firsts = np.unique(points, axis=0, return_index=True)[1]
    return Fit(
        rule=Components.nearest(points[firsts], labels[firsts]),
        flats=point_flats(cluster_means(points, weights, labels)[0]),
        objective=sums_of_squares(points, labels, weights).within / weights.sum(),
        details=details | {"points": points},
    )


def point_flats(centres: Floats) -> tuple[Flat, ...]:
    return tuple(Flat(centre, np.empty((0, len(centre)))) for centre in centres)
