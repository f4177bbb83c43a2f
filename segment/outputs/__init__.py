"""What is written: masks, pictures, tables, polygons and the report."""

EXPORTS = {
    "masks": "a black and white mask per class",
    "cutouts": "the image with all but one class left out, per class",
    "recoloured": "the image with each class in its mean colour",
    "objects": "a table of connected objects",
    "geojson": "outlines for QuPath",
    "rois": "outlines for ImageJ",
}
