"""The outputs that are made on request, each named after `base`."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow

from segment.image import Image
from segment.model import Result
from segment.model.patches import display_colour
from segment.outputs.masks import needs_tiff, tiff_options, write_ids
from segment.outputs.measurement import Measurement, Scale
from segment.outputs.objects import find_objects
from segment.outputs.palette import PALETTE
from segment.outputs.polygons import write_geojson, write_rois
from segment.outputs.tables import Row, area_cells, mean_cells, mean_columns, write_csv


def write_extras(
    base: Path,
    exports: Collection[str],
    result: Result,
    regions: NDArray[np.integer] | None,
    measurement: Measurement,
    scale: Scale,
) -> None:
    image, labels = result.image, result.labels
    planes = labels.reshape(-1, *labels.shape[-2:])
    for label in measurement.classes:
        if "masks" in exports:
            binary = (labels == label) * np.uint8(255)
            write_ids(Path(f"{base}_class{label}_mask"), binary, image, palette=None)
        if "cutouts" in exports:
            _write_cutout(Path(f"{base}_class{label}_cutout"), image, labels == label)
    if "recoloured" in exports:
        write_ids(Path(f"{base}_recoloured"), labels, image, _mean_colours(measurement))
    if "objects" in exports:
        columns = ["file", "plane", *["region"] * (regions is not None), "object", "label", "name"]
        columns += ["pixels", *["area", "unit"] * bool(measurement.calibration(scale))]
        columns += ["centroid_x", "centroid_y", *mean_columns(image.channels)]
        rows = _object_rows(result, regions, measurement, scale)
        write_csv(Path(f"{base}_objects.csv"), columns, rows)
    if "geojson" in exports:
        write_geojson(Path(f"{base}_outlines.geojson"), planes, measurement.classes)
    if "rois" in exports:
        write_rois(Path(f"{base}_rois.zip"), planes, measurement.classes)


def _write_cutout(base: Path, image: Image, inside: NDArray[np.bool_]) -> None:
    pixels = np.where(np.stack([inside] * image.channels, axis=-1), image.pixels, 0)
    if pixels.dtype == np.uint8 and image.channels in (1, 3) and not needs_tiff(image):
        picture = Pillow.fromarray(pixels if image.channels == 3 else pixels[..., 0])
        picture.putalpha(Pillow.fromarray(inside))
        picture.save(f"{base}.png", compress_level=1, compress_type=3, icc_profile=image.profile)
        return
    import tifffile

    options = tiff_options(image.pixel_size, image.geotags, palette=None)
    if image.channels > 1:
        options["planarconfig"] = "contig"
        options["photometric"] = "rgb" if image.channels == 3 else "minisblack"
    tifffile.imwrite(f"{base}.tif", pixels if image.channels > 1 else pixels[..., 0], **options)


def _mean_colours(measurement: Measurement) -> NDArray[np.uint8]:
    colours = PALETTE.copy()
    for label in measurement.classes:
        if counts := [count for count in measurement.counts if count.label == label]:
            sums = np.sum([count.sums for count in counts], axis=0)
            pixels = sum(count.pixels for count in counts)
            colours[label] = display_colour(sums / pixels / measurement.white)
    return colours


def _object_rows(
    result: Result,
    regions: NDArray[np.integer] | None,
    measurement: Measurement,
    scale: Scale,
) -> Iterator[Row]:
    image, white = result.image, result.white
    planes = result.labels.reshape(image.planes.shape[:-1])
    size = measurement.calibration(scale)
    for objects in find_objects(planes, measurement.classes):
        means = objects.mean_colours(image.planes[objects.plane]) * (measurement.white / white)
        homes = np.zeros(len(means) + 1, np.int64)
        if regions is not None:
            homes[objects.numbers] = np.broadcast_to(regions, planes.shape)[objects.plane]
        shared = {"file": measurement.name, "plane": objects.plane, "label": objects.label}
        shared["name"] = measurement.classes[objects.label]
        for index, pixels in enumerate(objects.pixels.tolist()):
            x, y = objects.centroids[index].round(2).tolist()
            row = {"object": objects.first + index, "region": homes[index + 1], "pixels": pixels}
            row |= {"centroid_x": x, "centroid_y": y} | area_cells(pixels, size)
            yield shared | row | mean_cells(means[index])
