"""Small scenes whose classes are known."""

import io

import numpy as np
import PIL.Image

import segment

SHAPE = HEIGHT, WIDTH = 150, 200
Y, X = np.mgrid[:HEIGHT, :WIDTH]
PAPER, LEAF, LESION = (225, 220, 210), (60, 140, 50), (150, 80, 30)


def disc(y, x, radius):
    return np.hypot(Y - y, X - x) <= radius


def photographed(colours, *, noise=3, light=1.0, seed=0):
    lit = np.asarray(colours, float) * np.asarray(light)[..., np.newaxis]
    lit = lit + np.random.default_rng(seed).normal(0, noise, lit.shape)
    return lit.clip(0, 255).round().astype(np.uint8)


def painted(truth, colours, **how):
    return photographed(np.array(colours)[truth - 1], **how)


def leaf(**how):
    """Return a leaf with a lesion, on paper, lit from one side; and its truth."""
    truth = np.ones(SHAPE, np.uint8)
    truth[disc(75, 100, 60)] = 2
    truth[disc(60, 80, 14)] = 3
    how.setdefault("light", 1 - 0.45 * X / WIDTH)
    return painted(truth, [PAPER, LEAF, LESION], **how), truth


def as_jpeg(image, quality=80):
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.asarray(PIL.Image.open(file))


def ari(labels, truth):
    return segment.adjusted_rand_index(labels, truth)


def saved(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(array).save(path)
    return str(path)
