"""Read image files as a person sees them, at their full depth."""

from segment.reading.files import is_large, is_past_memory, read_header, read_image
from segment.reading.formats import is_image_file
from segment.reading.labels import read_labels
from segment.reading.profiles import to_profile
from segment.reading.stored import Header

__all__ = [
    "Header",
    "is_image_file",
    "is_large",
    "is_past_memory",
    "read_header",
    "read_image",
    "read_labels",
    "to_profile",
]
