"""How much of an image is plainly noise."""

from dataclasses import replace
from math import sqrt

from segment import weighted
from segment.cloud import Cloud
from segment.errors import InputError
from segment.settings import Settings

MOST_NOISE = 0.15
OVER_TEXTURE = 30  # times the isolation of the roughest pixels that cannot be noise
OVER_VARIANCE = 0.25  # of the colours' total variance
LEAST_NOISE = 0.001  # clean photos have up to this share of glints


def with_trimming(cloud: Cloud, settings: Settings) -> Settings:
    """Fill in `alpha` and `trim` so that only specks are trimmed, and never a connected patch."""
    if not len(cloud.weights):
        raise InputError("no pixel counts: all are transparent, no-data or outside the mask")
    alpha = speck_share(cloud) if settings.alpha is None else settings.alpha
    return replace(settings, alpha=alpha, trim=settings.trim or ("isolation" if alpha else None))


def speck_share(cloud: Cloud) -> float:
    """Return the share of pixels far more unlike their neighbours than texture explains."""
    texture = weighted.upper_cut(cloud.isolation, cloud.weights, MOST_NOISE)
    variance = weighted.moments(cloud.colours, cloud.weights)[1].trace()
    specks = cloud.isolation > max(OVER_TEXTURE * texture, OVER_VARIANCE * variance)
    share = float(cloud.weights[specks].sum() / cloud.weights.sum())
    if share < LEAST_NOISE:
        return 0.0
    sampled = len(cloud.weights) / cloud.weights.sum()
    error = sqrt(share * max(1 - sampled, 0) / len(cloud.weights))
    return float(f"{share + 2 * error:.3g}")
