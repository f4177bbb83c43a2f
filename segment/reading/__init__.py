"""Read image files as a person sees them."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from segment.errors import InputError
from segment.image import Image


class Header(NamedTuple):
    shape: tuple[int, ...]
    channels: int
    dtype: np.dtype[Any]
    profile: bytes | None


def read_image(path: str | Path) -> Image:
    try:
        with PIL.Image.open(path) as picture:
            pixels = np.array(PIL.ImageOps.exif_transpose(picture).convert("RGB"))
    except OSError as error:
        raise InputError(f"{Path(path).name}: {error}") from error
    return Image(pixels=pixels, path=Path(path))


def read_header(path: str | Path) -> Header:
    image = read_image(path)
    return Header(image.shape, image.channels, image.pixels.dtype, image.profile)


def read_labels(path: str | Path) -> NDArray[Any]:
    with PIL.Image.open(path) as picture:
        return np.array(picture)


def is_image_file(path: str | Path) -> bool:
    return Path(path).suffix.lower() in PIL.Image.registered_extensions()


def to_profile(image: Image, profile: bytes | None) -> Image:
    return image
