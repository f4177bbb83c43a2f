"""Small pictures whose right answer is known."""

import numpy as np
from PIL import Image

import segment

RED, GREEN, BLUE = (150, 30, 40), (60, 150, 70), (170, 190, 240)


def photo(name="coffee"):
    return np.asarray(Image.open(segment.SAMPLES[name]))


def stripes(colours=(RED, GREEN, BLUE), noise=3.0, shape=(60, 90), seed=0):
    """Return upright bands of flat colour, and their labels from 1."""
    truth = np.broadcast_to(np.arange(shape[1]) * len(colours) // shape[1], shape)
    pixels = np.array(colours, float)[truth]
    pixels += np.random.default_rng(seed).normal(0, noise, pixels.shape)
    return pixels.round().clip(0, 255).astype(np.uint8), truth + 1


def shaded(noise=2.0):
    """Return two flat bands and a third that runs from shade to light, and their labels."""
    pixels, truth = stripes(((90, 60, 50), (130, 150, 170), (130, 250, 110)), noise)
    light = np.linspace(0.2, 1, len(pixels))[:, np.newaxis, np.newaxis]
    return np.where((truth == 3)[..., np.newaxis], pixels * light, pixels).astype(np.uint8), truth


def with_noise(pixels, kind, share=0.02, seed=0):
    """Return `pixels` with a share replaced, and where that moved them by more than 60."""
    rng = np.random.default_rng(seed)
    noisy = pixels.reshape(-1, 3).copy()
    count = int(share * len(noisy))
    dark = rng.uniform(0, 0.05, (2, count))
    colours = {
        "green": np.column_stack([dark[0], rng.normal(0.9, 0.02, count), dark[1]]),
        "salt and pepper": np.repeat(rng.integers(0, 2, (count, 1)), 3, axis=1),
        "random": rng.random((count, 3)),
    }[kind]
    noisy[rng.choice(len(noisy), count, replace=False)] = (255 * colours.clip(0, 1)).round()
    noisy = noisy.reshape(pixels.shape)
    return noisy, np.linalg.norm(noisy.astype(float) - pixels, axis=-1) > 60
