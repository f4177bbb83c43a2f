"""The sample images that ship with the package."""

from importlib.resources import files
from pathlib import Path

SAMPLES = {path.stem: path for path in sorted(Path(str(files("segment_samples"))).glob("*.jpg"))}
