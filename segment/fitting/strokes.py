"""Classes seeded by painted pixels, and refined by the rest."""

import numpy as np
from numpy.typing import NDArray

from segment import weighted
from segment.cloud import Cloud, Painted
from segment.fitting.assembly import assemble, voters_of
from segment.methods.cells import quantise
from segment.methods.gaussians import Gaussians, expect, maximise, memberships_of
from segment.methods.subspace_search import rough_centres
from segment.model import Model
from segment.model.classifier import planar_copy, to_coordinates
from segment.model.shapes import Components, Fit, Flat, Floats
from segment.settings import Settings

CELLS = 1000
CELLS_PER_CLASS = 200
ROUNDS = 5
PAINTED_WEIGHT = 1.5  # times all the other pixels together, however little was painted
# A few dabs understate a class's spread, so each Gaussian is widened by these shares of the
# painted classes' mean covariance, the image's covariance, and its total variance.
FROM_CLASSES, FROM_IMAGE, RIDGE = 0.2, 0.02, 1e-3
# The most Gaussians in a class, and whether they are widened: not where colours interleave.
SHAPES = ((1, True), (2, True), (5, True), (8, False))


def fit_painted(cloud: Cloud, painted: Painted, settings: Settings) -> list[Model]:
    """Return a model for each of `SHAPES`.

    It is EM in which a painted pixel may only join a Gaussian of its own class.
    """
    voters = voters_of(cloud, settings)
    ids = np.unique(painted.ids)
    planar = planar_copy(painted.colours)
    to_coordinates(planar, settings.space or "rgb", voters.scale)
    dabs = [planar.compress(painted.ids == label, axis=1).astype(np.float64).T for label in ids]
    seeds = [_cells(own, np.ones(len(own)), CELLS_PER_CLASS) for own in dabs]
    rest = _cells(voters.points, voters.weights, CELLS)
    overall = weighted.moments(*rest)[1]
    within = np.mean([weighted.moments(*seed)[1] for seed in seeds], axis=0)
    ridge = (RIDGE * np.trace(overall + within) or 1.0) * np.eye(len(overall))
    widening = FROM_CLASSES * within + FROM_IMAGE * overall
    rounds = 0 if settings.refine == "none" else ROUNDS
    fits = [_fit(seeds, rest, count, wide * widening + ridge, rounds) for count, wide in SHAPES]
    return [assemble(cloud, settings, voters, fit, ids=tuple(ids.tolist())) for fit in fits]


def _cells(points: Floats, weights: Floats, most: int) -> tuple[Floats, Floats]:
    cells = quantise(points, weights, most)
    return cells.points, cells.weights / cells.weights.sum()


def _fit(
    seeds: list[tuple[Floats, Floats]],
    rest: tuple[Floats, Floats],
    count: int,
    widening: Floats,
    rounds: int,
) -> Fit:
    points = np.concatenate([own.T for own, _ in (*seeds, rest)], axis=1).T
    weights = np.concatenate([*(own * PAINTED_WEIGHT / len(seeds) for _, own in seeds), rest[1]])
    painted_as = np.repeat(np.arange(len(seeds)), [len(own) for own, _ in seeds])
    parts = np.concatenate([_split(*seed, count) + j * count for j, seed in enumerate(seeds)])
    used, parts = np.unique(parts, return_inverse=True)
    classes = used // count
    allowed = classes[:, np.newaxis] == painted_as
    head = np.s_[: len(parts)]

    def widened(gaussians: Gaussians) -> Gaussians:
        return gaussians._replace(covariances=gaussians.covariances + widening)

    gaussians = widened(maximise(points[head], weights[head], memberships_of(parts, len(used)), 0))
    for _ in range(rounds):
        memberships = expect(points, weights, gaussians)[0]
        own = (memberships[:, head] + 1e-200) * allowed
        memberships[:, head] = own / own.sum(axis=0)
        gaussians = widened(maximise(points, weights, memberships, 0))
    flats = tuple(Flat.along_main_axes(*weighted.moments(*seed), _dim(points)) for seed in seeds)
    residuals = Components.of_flats(flats).costs(rest[0]).min(axis=0)
    objective = float(weighted.mean(residuals, rest[1]))
    return Fit(rule=gaussians.rule(classes), flats=flats, objective=objective)


def _dim(points: Floats) -> int:
    """Return the dimension of a class's flat: a line, for its shading, where there is room."""
    return int(points.shape[1] > 2)


def _split(points: Floats, weights: Floats, count: int) -> NDArray[np.intp]:
    """Return which of at most `count` colours each of a class's painted points has."""
    if count == 1:
        return np.zeros(len(points), np.intp)
    return Components.nearest(rough_centres(points, weights, count)).classify(points)
