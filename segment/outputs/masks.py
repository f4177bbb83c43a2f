"""Files of ids, whose palette makes them visible in any viewer."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from segment.image import Image, PixelSize
from segment.outputs.palette import PALETTE

LARGEST_PNG = 89_000_000  # pixels; Pillow takes a larger PNG for an attack
_RUN_LENGTHS_ONLY = 3  # zlib's Z_RLE: on ids, both faster and smaller than its default


def write_ids(
    base: Path, ids: NDArray[np.uint8], image: Image, palette: NDArray[np.uint8] | None = PALETTE
) -> Path:
    """Write `ids` as `base` plus the extension that suits `image`. No palette means grey."""
    if needs_tiff(image):
        import tifffile

        path = Path(f"{base}.tif")
        options = tiff_options(image.pixel_size, image.geotags, palette)
        options["metadata"]["axes"] = "ZYX"[-ids.ndim :]
        tifffile.imwrite(path, ids, imagej=True, **options)
        return path
    path = Path(f"{base}.png")
    picture = Pillow.fromarray(ids)
    if palette is not None:
        picture.putpalette(palette.tobytes())
    picture.save(path, compress_level=1, compress_type=_RUN_LENGTHS_ONLY)
    return path


def needs_tiff(image: Image) -> bool:
    is_placed = image.pixel_size is not None or bool(image.geotags)
    return len(image.shape) > 2 or is_placed or int(np.prod(image.shape)) > LARGEST_PNG


def tiff_options(
    pixel_size: PixelSize | None,
    geotags: tuple[Any, ...],
    palette: NDArray[np.uint8] | None = PALETTE,
) -> dict[str, Any]:
    """Return tifffile's keywords for ids that keep an image's scale and place on the map."""
    options: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}
    options |= {"extratags": geotags, "metadata": {}, "photometric": "minisblack"}
    if palette is not None:
        options |= {"colormap": palette.T.astype(np.uint16) * 257, "photometric": "palette"}
    if pixel_size and not geotags:
        options["resolution"] = (1 / pixel_size.x, 1 / pixel_size.y)
        options["metadata"]["unit"] = pixel_size.unit.replace("µ", "u")
    return options
