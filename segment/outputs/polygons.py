"""Outlines for QuPath and ImageJ, in pixel coordinates."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from segment.outputs.objects import find_objects
from segment.outputs.palette import PALETTE

_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a Java path, which is how ImageJ stores holes
_MOST_POLYGON_POINTS = 2**15 - 1


def write_geojson(path: Path, planes: NDArray[np.uint8], names: Mapping[int, str]) -> None:
    """Write an annotation per object, classified by name."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, plane, label, rings in _outlines(planes, names):
            geometry = {
                "type": "Polygon",
                "coordinates": [[*ring.tolist(), ring[0].tolist()] for ring in rings],
                "plane": {"c": -1, "z": plane, "t": 0},
            }
            properties = {
                "objectType": "annotation",
                "classification": {"name": names[label], "color": PALETTE[label].tolist()},
                "measurements": {"label": label, "object": number},
            }
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write(
                ("\n" if number == 1 else ",\n") + json.dumps(feature, separators=(",", ":"))
            )
        file.write("\n]}\n")


def write_rois(path: Path, planes: NDArray[np.uint8], names: Mapping[int, str]) -> None:
    """Write a set for the ROI Manager, with a ROI per object and a group per class."""
    from roifile import ROI_TYPE, ImagejRoi

    with zipfile.ZipFile(path, "w") as archive:
        for number, plane, label, rings in _outlines(planes, names):
            roi = ImagejRoi(name=f"{names[label]} {number}", group=label)
            roi.stroke_color = b"\xff" + PALETTE[label].tobytes()
            roi.position = plane + 1 if len(planes) > 1 else 0
            corner = rings[0].min(axis=0)
            roi.left, roi.top = corner.tolist()
            roi.right, roi.bottom = rings[0].max(axis=0).tolist()
            if len(rings) == 1 and len(rings[0]) <= _MOST_POLYGON_POINTS:
                roi.roitype = ROI_TYPE.TRACED
                roi.integer_coordinates, roi.n_coordinates = rings[0] - corner, len(rings[0])
            else:
                roi.roitype = ROI_TYPE.RECT
                roi.multi_coordinates = np.concatenate([_steps(ring) for ring in rings])
                roi.shape_roi_size = len(roi.multi_coordinates)
            # A ZipInfo has a fixed date, so that a rerun gives the same bytes.
            archive.writestr(zipfile.ZipInfo(f"{number:06}.roi"), roi.tobytes())


def _outlines(
    planes: NDArray[np.uint8], names: Mapping[int, str]
) -> Iterator[tuple[int, int, int, list[NDArray[np.int32]]]]:
    for objects in find_objects(planes, names):
        for number, rings in enumerate(objects.outlines(), start=objects.first):
            yield number, objects.plane, objects.label, rings


def _steps(ring: NDArray[np.int32]) -> NDArray[np.float32]:
    steps = np.column_stack([np.full(len(ring), _LINE), ring])
    steps[0, 0] = _MOVE
    return np.append(steps, _CLOSE).astype(np.float32)
