"""Classes that lie plainly apart.

On a scene of a few flat colours the best flats are wrong: a line runs through two regions at no
cost, and the spare point halves a third. No reassignment undoes that, so the lumps are sought
separately: many small pieces, joined two at a time where that costs the least likelihood.
"""

import numpy as np

from segment.methods.gaussians import Gaussians, expect, maximise, memberships_of
from segment.methods.subspace_search import rough_centres
from segment.model.shapes import Components, Floats

MOST_LUMPS = 16
MOST_DOUBT = 0.01  # the share of a lump that might belong to another


def find_lumps(
    points: Floats, weights: Floats, count: int, ridge: float, to_beat: float
) -> Gaussians | None:
    """Return `count` Gaussians that hardly overlap and are likelier than `to_beat`, if any."""
    if count > MOST_LUMPS:
        return None
    centres = rough_centres(points, weights, 2 * count + 3)
    memberships = memberships_of(Components.nearest(centres).classify(points), len(centres))
    memberships = memberships[(memberships * weights).any(axis=1)]
    if len(memberships) < count:
        return None
    lumps = maximise(points, weights, memberships, ridge)
    while len(lumps.shares) > count:
        lumps = _join_closest(lumps)
    lumps = maximise(points, weights, expect(points, weights, lumps)[0], ridge)
    memberships, likelihood = expect(points, weights, lumps)
    votes = memberships * weights
    doubt = (votes * (1 - memberships)).sum(axis=1)
    separate = (doubt <= MOST_DOUBT * votes.sum(axis=1)).all()
    return lumps if separate and likelihood > to_beat else None


def _join_closest(lumps: Gaussians) -> Gaussians:
    shares, means, covariances = lumps
    a, b = np.nonzero(np.tri(len(shares), k=-1))
    joint = shares[a] + shares[b]
    part = (shares[a] / joint)[:, np.newaxis, np.newaxis]
    gap = (means[a] - means[b])[:, np.newaxis]
    spreads = covariances[b] + part * (covariances[a] - covariances[b])
    spreads += part * (1 - part) * gap * gap.transpose(0, 2, 1)
    costs = _cost(shares, covariances)
    best = np.argmin(_cost(joint, spreads) - costs[a] - costs[b])
    joined = joint[best], means[b[best]] + (part * gap)[best, 0], spreads[best]
    others = [j for j in range(len(shares)) if j not in (a[best], b[best])]
    pairs = zip(lumps, joined, strict=True)
    return Gaussians(*(np.concatenate([old[others], [new]]) for old, new in pairs))


def _cost(shares: Floats, covariances: Floats) -> Floats:
    costs: Floats = shares * (0.5 * np.linalg.slogdet(covariances)[1] - np.log(shares))
    return costs
