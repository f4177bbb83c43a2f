"""Images larger than memory, tile by tile, on this machine's cores or a Dask cluster."""

from pathlib import Path

from segment.errors import InputError
from segment.reading import read_header
from segment.reading.formats import format_of
from segment.reading.stored import Unreadable
from segment.tiles.cluster import connect as connect


def is_large(path: Path) -> bool:
    """Say whether a file is worked on tile by tile: a large TIFF, or any Zarr."""
    try:
        name = format_of(path)
        return name == "zarr" or (name == "tiff" and read_header(path).large)
    except (InputError, Unreadable, OSError):
        return False
