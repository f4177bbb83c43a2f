"""A gigapixel slide through the command: time beside only reading and writing, memory, scaling.

python -m benchmarks.tiles [--side 40000] [--tile 256] [--compression zlib] [--cluster]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile

from benchmarks.common import heading, row
from tests.local_cluster import Cluster

TRIMMING = "--dims 0,0,1 --alpha 0.02"
SETTINGS = ["--dims 0,0,1", "-k 3", TRIMMING]
CANVAS = 4096
ENCODERS = {
    "jpeg": lambda tile: imagecodecs.jpeg8_encode(tile, level=85),
    "zlib": lambda tile: imagecodecs.deflate_encode(tile, level=1),
}
MASK_ENCODERS = {
    "tifffile's fastest deflate": ENCODERS["zlib"],
    "our deflate": lambda tile: imagecodecs.zlibng_encode(tile, level=2),
}


def canvas():
    """Return glass, nuclei and shaded tissue, with sensor noise and specks."""
    rng = np.random.default_rng(0)

    def field(cells):
        coarse = rng.random((cells, cells), np.float32)
        return cv2.resize(coarse, (CANVAS, CANVAS), interpolation=cv2.INTER_CUBIC)

    pixels = (0.7 + 0.3 * field(60))[..., np.newaxis] * np.float32([225, 140, 185])
    pixels[field(300) > 0.8] = 70, 45, 120
    pixels[field(12) > 0.6] = 236, 234, 238
    pixels += 3 * rng.standard_normal(pixels.shape, np.float32)
    specks = rng.random((CANVAS, CANVAS)) < 0.005
    pixels[specks] = rng.integers(0, 256, (specks.sum(), 3))
    return pixels.clip(0, 255).astype(np.uint8)


def make_slide(path, side, tile, compression):
    """Repeat the canvas. Each tile is stored, and so must be decoded, in its own right."""
    pixels, starts, across = canvas(), range(0, CANVAS, tile), range(-(-side // tile))
    encode = ENCODERS[compression]
    pieces = [
        [bytes(encode(pixels[y : y + tile, x : x + tile].copy())) for x in starts] for y in starts
    ]
    tifffile.imwrite(
        path,
        (pieces[y % len(starts)][x % len(starts)] for y in across for x in across),
        shape=(side, side, 3),
        dtype=np.uint8,
        tile=(tile, tile),
        compression=compression,
        bigtiff=True,
    )


def read_and_write(slide, mask, encode):
    """The floor: decode every tile and write a mask of it, on every core. Return the seconds."""
    start = time.perf_counter()
    ids = np.digitize(np.arange(256), [80, 200]).astype(np.uint8) + 1
    with tifffile.TiffFile(slide) as file, ThreadPoolExecutor(os.cpu_count()) as pool:
        page = file.pages[0]
        decode, offsets, lengths = page.decode, page.dataoffsets, page.databytecounts

        def row_of_tiles(first):
            tiles = []
            for index in range(first, first + page.chunked[1]):
                data = os.pread(file.filehandle.fileno(), lengths[index], offsets[index])
                green = cv2.extractChannel(decode(data, index)[0][0], 1)
                tiles.append(encode(cv2.LUT(green, ids)))
            return tiles

        rows = pool.map(row_of_tiles, range(0, len(offsets), page.chunked[1]))
        tiles = (bytes(tile) for row in rows for tile in row)
        options = {"tile": page.tile, "compression": "zlib", "dtype": np.uint8}
        tifffile.imwrite(mask, tiles, shape=page.shape[:2], **options)
    return time.perf_counter() - start


def command(slide, flags):
    """Return the seconds and the peak megabytes of a whole run of the command."""
    results = slide.with_suffix(".results")
    shutil.rmtree(results, ignore_errors=True)
    # Started from a small process, since a child's peak memory begins at its parent's.
    measure = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    call = [sys.executable, "-m", "segment", slide, "-o", results, *flags.split()]
    start = time.perf_counter()
    kilobytes = int(subprocess.check_output([sys.executable, "-c", measure, *call]))
    return time.perf_counter() - start, kilobytes / 1000


def on_this_machine(slide, tenth):
    mask = slide.with_name("floor.tif")
    floors = [read_and_write(slide, mask, encode) for encode in MASK_ENCODERS.values()]
    names = (f"/ floor with {name}" for name in MASK_ENCODERS)
    heading("Settings", "Seconds", *names, "Peak MB", "At a tenth of the area")
    for flags in SETTINGS:
        command(tenth, flags)  # compiles
        seconds, megabytes = command(slide, flags)
        ratios = (seconds / floor for floor in floors)
        row(flags, seconds, *ratios, round(megabytes), round(command(tenth, flags)[1]))


def on_a_cluster(slide, tenth):
    with Cluster(slide.parent) as cluster:
        flags, times = f"{TRIMMING} --scheduler {cluster.address}", []
        for _ in range(2):
            cluster.add_workers(1)
            command(tenth, flags)
            times.append(command(slide, flags)[0])
    print(f"one worker {times[0]:.1f} s, two {times[1]:.1f} s: {times[0] / times[1]:.2f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=40_000)
    parser.add_argument("--tile", type=int, default=256)
    parser.add_argument("--compression", choices=ENCODERS, default="zlib")
    parser.add_argument("--cluster", action="store_true", help="time two workers against one")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        slide, tenth = Path(folder, "slide.tif"), Path(folder, "tenth.tif")
        make_slide(slide, args.side, args.tile, args.compression)
        make_slide(tenth, round(args.side / 10**0.5), args.tile, args.compression)
        os.sync()
        (on_a_cluster if args.cluster else on_this_machine)(slide, tenth)


if __name__ == "__main__":
    main()
