"""Time and peak memory of read_image at 24 megapixels, beside other readers, on one thread.

python -m benchmarks.reading
"""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import tifffile

import segment
from benchmarks.common import heading, row, seconds


def noisy_picture():
    rng = np.random.default_rng(0)
    smooth = cv2.resize(rng.integers(20, 230, (40, 60, 3), dtype=np.uint8), (6000, 4000))
    return smooth + rng.integers(0, 6, smooth.shape, dtype=np.uint8)


def write_files(folder):
    pixels, turned = noisy_picture(), PIL.Image.Exif()
    turned[274] = 6
    picture = PIL.Image.fromarray(pixels)
    picture.save(folder / "plain.jpg", quality=92)
    picture.save(folder / "portrait.jpg", quality=92, exif=turned)
    picture.save(folder / "rgb.png", compress_level=1)
    picture.convert("RGBA").save(folder / "rgba.png", compress_level=1)
    tifffile.imwrite(folder / "plain.tif", pixels)
    tifffile.imwrite(folder / "lzw.tif", pixels, compression="lzw", predictor=True)
    return sorted(folder.iterdir())


PEERS = {
    "OpenCV": lambda path: cv2.imread(str(path), cv2.IMREAD_COLOR_RGB),
    "Pillow": lambda path: np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(path))),
    "imagecodecs": imagecodecs.imread,
}


def main():
    cv2.setNumThreads(1)
    heading("File", "ms", "Peak / pixels", *(f"{name} / ours" for name in PEERS))
    with tempfile.TemporaryDirectory() as folder, segment.limit_threads(1):
        for path in write_files(Path(folder)):
            ours = seconds(partial(segment.read_image, path))
            tracemalloc.start()
            size = segment.read_image(path).pixels.nbytes
            peak = tracemalloc.get_traced_memory()[1] / size
            tracemalloc.stop()
            ratios = (seconds(partial(read, path)) / ours for read in PEERS.values())
            row(path.name, round(1000 * ours), peak, *ratios)


if __name__ == "__main__":
    main()
