"""Whether classes are plainly different materials, rather than slices of one."""

import numpy as np
from numpy.typing import NDArray

from segment import weighted
from segment.selection.judge import Judge, Labels

# Separations. Cutting an even spread of colours in two gives 3.5, and cutting a bell gives less.
APART = 4.25
FAR_APART = 8.0  # so far that the classes need not hold together in the image
COHESION = 0.6  # the blend along a soft outline is a distinct colour too, but a thin band
SHARP = 1 / 6  # light and shade on either side of an object differ too, but meet at no edge
ROUNDING = 2 / 255
BLUR = 1e-4  # of the colours' total variance: even a flat class is given this much


def are_distinct(judge: Judge, labels: Labels) -> bool:
    """Say whether every two classes have a gap between their colours, and meet at an edge."""
    gap = separation(judge.colours, labels)
    if gap > FAR_APART:
        return True
    return gap > APART and judge.cohesion(labels) > COHESION and judge.sharpness(labels) > SHARP


def are_far_apart(judge: Judge, labels: Labels) -> bool:
    """Say whether the gap is too wide for rounding to have made it in a single material."""
    return separation(judge.colours, labels, ROUNDING) > FAR_APART


def separation(colours: NDArray[np.float32], labels: Labels, least_spread: float = 0.0) -> float:
    """Return the standard deviations between the two closest classes, along Fisher's direction."""
    blur = BLUR * float(colours.T.var(axis=1).sum()) + least_spread**2 + 1e-30
    classes = []
    for label in np.flatnonzero(np.bincount(labels)):
        own = colours.T.compress(labels == label, axis=1).T
        mean, covariance = weighted.moments(own, np.ones(len(own)))
        classes.append((mean, covariance + blur * np.eye(len(mean))))
    if len(classes) < 2:
        return 0.0
    means, covariances = map(np.array, zip(*classes, strict=True))
    pairs = first, second = np.triu_indices(len(classes), 1)
    gaps = means[first] - means[second]
    across = np.linalg.solve(covariances[first] + covariances[second], gaps[..., None])[..., 0]
    spreads = [np.sqrt(np.einsum("np,npq,nq->n", across, covariances[j], across)) for j in pairs]
    return float(((across * gaps).sum(axis=1) / (np.mean(spreads, axis=0) + 1e-30)).min())
