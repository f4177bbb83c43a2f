"""The napari plugin: a panel, a reader and the sample images. napari.yaml lists them."""

PLUGIN = "segment-colour"
PANEL = "Segment by colour"
