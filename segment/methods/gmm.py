"""A mixture of Gaussians, fitted to weighted points by expectation and maximisation."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from segment.distances.points import Floats, distinct
from segment.errors import InputError
from segment.methods.cells import quantise
from segment.methods.lloyd import kmeans, random_points
from segment.methods.representatives import CELLS, point_flats
from segment.model.shapes import Components, Fit
from segment.options import option
from segment.settings import Settings

STARTS = 5
USES_STARTS = True
_ROUNDS = 200
_TOLERANCE = 1e-4


@dataclass(kw_only=True, eq=False, repr=False)
class Options:
    covariance: Literal["full", "tied", "diagonal", "spherical"] = option(
        "full", "the shape of the Gaussians"
    )
    init: Literal["kmeans", "random"] = option("kmeans", "where each run starts")
    reg: float = option(1e-6, "the variance added to every Gaussian")


class Mixture(NamedTuple):
    """Shares (k,), means (k, p), covariances (k, p, p) and the mean log-likelihood."""

    shares: Floats
    means: Floats
    covariances: Floats
    log_likelihood: float = -np.inf


def fit(points: Floats, weights: Floats, settings: Settings, options: Options) -> Fit:
    cells = quantise(points, weights, CELLS)
    # A cell hides the spread within it, without which a flat colour would collapse.
    options = replace(options, reg=max(options.reg, cells.step**2 / 12))
    random, starts = np.random.default_rng(settings.seed), settings.starts or STARTS
    found = best_mixture(cells.points, cells.weights, settings.k or 1, options, starts, random)
    rule = Components.gaussians(found.means, found.covariances, found.shares)
    return Fit(rule=rule, flats=point_flats(found.means), objective=-found.log_likelihood)


def best_mixture(
    points: Floats,
    weights: Floats,
    k: int,
    options: Options,
    starts: int,
    random: np.random.Generator,
) -> Mixture:
    """Return the likeliest of `starts` runs."""
    points, weights = distinct(points, weights)
    runs: dict[bytes, Mixture] = {}
    for _ in range(starts):
        if options.init == "kmeans":
            centres = kmeans(points, weights, k, random, starts=1).centres
        else:
            centres = random_points(points, weights, k, random)
        centres = centres[np.lexsort(centres.T)]
        if centres.tobytes() not in runs:
            labels = Components.nearest(centres).classify(points)
            members = labels == np.arange(len(centres))[:, np.newaxis]
            first = _maximise(points, members * weights, options)
            runs[centres.tobytes()] = improve(points, weights, first, options)
    return max(runs.values(), key=lambda run: run.log_likelihood)


def improve(points: Floats, weights: Floats, mixture: Mixture, options: Options) -> Mixture:
    """Run EM from `mixture` until the mean log-likelihood stops rising."""
    points, weights = np.asfortranarray(points), weights / weights.sum()
    chances, score = _expect(points, weights, mixture)
    before = -np.inf
    for _ in range(_ROUNDS):
        mixture = _maximise(points, chances * weights, options)
        is_settled, before = abs(score - before) < _TOLERANCE, score
        chances, score = _expect(points, weights, mixture)
        if is_settled:
            break
    return mixture._replace(log_likelihood=score)


def posterior(points: Floats, mixture: Mixture) -> tuple[Floats, Floats]:
    """Return the (k, n) chances that each Gaussian made each point, and the log densities."""
    try:
        rule = Components.gaussians(mixture.means, mixture.covariances, mixture.shares)
    except np.linalg.LinAlgError:
        raise InputError("a Gaussian has no spread in some direction; raise reg") from None
    costs = rule.costs(points)
    least = costs.min(axis=0)
    chances = np.exp(np.maximum((least - costs) / 2, -600))
    totals = chances.sum(axis=0)
    return chances / totals, np.log(totals) - (least + points.shape[1] * np.log(2 * np.pi)) / 2


def _expect(points: Floats, weights: Floats, mixture: Mixture) -> tuple[Floats, float]:
    chances, log_densities = posterior(points, mixture)
    return chances, float(weights @ log_densities)


def _maximise(points: Floats, members: Floats, options: Options) -> Mixture:
    """Return the Gaussians of points that belong to each with the (k, n) weights `members`."""
    masses = members.sum(axis=1) + 1e-300
    means = members @ points / masses[:, np.newaxis]
    identity, shares = np.eye(points.shape[1]), masses / masses.sum()
    covariances = np.empty((len(means), *identity.shape))
    for j, mean in enumerate(means):
        moved = points.T - mean[:, np.newaxis]
        covariances[j] = (moved * members[j]) @ moved.T / masses[j]
    if options.covariance == "tied":
        covariances[:] = np.tensordot(shares, covariances, 1)
    elif options.covariance == "diagonal":
        covariances *= identity
    elif options.covariance == "spherical":
        variances = np.trace(covariances, axis1=1, axis2=2) / len(identity)
        covariances = np.multiply.outer(variances, identity)
    return Mixture(shares, means, covariances + options.reg * identity)
