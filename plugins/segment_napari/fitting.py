"""The worker's side of a fit: the library's steps, less those that the last outcome has done."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

import segment
from segment import Settings
from segment_napari.changes import carried_over, for_strokes, tidying, untidied
from segment_napari.pictures import Picture, View, lazy_picture
from segment_napari.runner import Job
from segment_napari.sources import Source

PREVIEW_FROM = 8_000_000  # pixels; below it the true labels come as soon as rough ones would


@dataclass(frozen=True, kw_only=True, eq=False)
class Request:
    """All that decides the labels.

    Attributes
    ----------
    region, strokes : array or None
    loaded : Model or None
        It is applied instead of a fit.
    corrected : Model or None
        The model whose classes the strokes correct; without it they define the classes.
    """

    source: Source
    settings: Settings
    region: Any = None
    strokes: Any = None
    loaded: segment.Model | None = None
    corrected: segment.Model | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcome:
    """A finished request, whose `region` and `strokes` are now copies, or None if blank.

    Attributes
    ----------
    cloud : Cloud
        Without the strokes.
    fitted : Model
        Before names, merging and the like.
    is_painted : bool
        The strokes were enough to fit to.
    """

    request: Request
    mask: Any
    cloud: segment.Cloud
    fitted: segment.Model
    is_painted: bool
    result: segment.Result
    picture: Picture
    view: segment.CloudView

    @property
    def model(self) -> segment.Model:
        return self.result.model

    @property
    def is_unchanged_loaded(self) -> bool:
        """Whether `model` is just as it was in its file."""
        return self.fitted is self.request.loaded and self.model.settings == self.fitted.settings


def fit(request: Request, last: Outcome | None, in_view: View, job: Job) -> Outcome:
    """Give the labels that `segment.segment_image` gives for `request`."""
    request = _settled(request, last)
    image = request.source.image
    if last and _same_cloud(request, last.request):
        mask, cloud = last.mask, last.cloud
    else:
        job.step("Sampling the colours")
        mask, cloud = _sample(request)
    if last and cloud is last.cloud and _same_fit(request, last.request):
        fitted, is_painted = last.fitted, last.is_painted
    else:
        job.step("Finding the classes")
        fitted, is_painted = _fit(request, mask, cloud)

    keeps_ids = not last or request.loaded or is_painted
    earlier = last.fitted if last and not keeps_ids else None
    settings = carried_over(request.settings, earlier, fitted, cloud)
    request = replace(request, settings=for_strokes(settings) if is_painted else settings)
    tidy = tidying(request.settings)
    is_applied = fitted is request.loaded
    if is_applied:
        tidy["smooth"] = request.settings.smooth
    if last and fitted is last.fitted and mask is last.mask and _only_renamed(last.model, tidy):
        result = replace(last.result, model=last.model.with_cleanup(**tidy))
        return replace(last, request=request, result=result)

    job.step("Labelling")
    model = fitted.with_cleanup(**tidy)
    if not request.source.is_lazy and prod(image.shape) >= PREVIEW_FROM:
        job.preview(Picture(request.source.in_layer(segment.rough_labels(model, image, mask=mask))))
        job.step("Labelling")
    if is_applied:
        result = model.predict(image, mask=mask)
    else:
        result = segment.label_fitted(model, cloud, image, mask=mask)
    if request.source.is_lazy:
        levels = segment.label_levels(result.model, image, mask=mask)
        picture = lazy_picture([request.source.in_layer(each) for each in levels], in_view, job)
    else:
        picture = Picture.of(request.source.in_layer(result.labels))
    return Outcome(
        request=request,
        mask=mask,
        cloud=cloud,
        fitted=fitted,
        is_painted=is_painted,
        result=result,
        picture=picture,
        view=segment.view_cloud(cloud, result.model),
    )


def _settled(request: Request, last: Outcome | None) -> Request:
    """Copy what the user may go on painting, or take the last copy if it is still the same."""
    return replace(
        request,
        region=_copy(request.region, last and last.request.region),
        strokes=_copy(request.strokes, last and last.request.strokes),
    )


def _copy(drawn: Any, earlier: Any) -> Any:
    if isinstance(drawn, segment.OutlineMask):
        return earlier if isinstance(earlier, segment.OutlineMask) and drawn == earlier else drawn
    if not isinstance(drawn, np.ndarray):
        return drawn
    if isinstance(earlier, np.ndarray) and np.array_equal(drawn, earlier):
        return earlier
    return drawn.copy() if drawn.any() else None


def _same_cloud(new: Request, old: Request) -> bool:
    return (
        new.source is old.source
        and new.region is old.region
        and new.loaded is old.loaded
        and segment.sample_size(new.settings) == segment.sample_size(old.settings)
    )


def _same_fit(new: Request, old: Request) -> bool:
    return (
        new.strokes is old.strokes
        and new.corrected is old.corrected
        and untidied(new.settings) == untidied(old.settings)
    )


def _only_renamed(model: segment.Model, tidy: dict[str, Any]) -> bool:
    return all(getattr(model.settings, name) == tidy[name] for name in tidy.keys() - {"names"})


def _sample(request: Request) -> tuple[Any, segment.Cloud]:
    mask = request.region
    if mask is not None and not request.source.is_lazy:
        mask = np.asarray(mask)
    cloud = segment.summarise(
        request.source.image,
        mask=mask,
        units=request.loaded.units if request.loaded else None,
        size=segment.sample_size(request.settings),
        preview=True,
    )
    if not len(cloud.weights):
        raise segment.InputError("no pixel counts: all are transparent, or outside the region")
    return mask, cloud


def _fit(request: Request, mask: Any, cloud: segment.Cloud) -> tuple[segment.Model, bool]:
    """Return the model, and whether it follows the strokes: dabs of one class define nothing."""
    settings = untidied(request.settings)
    if request.strokes is not None:
        strokes, asked = np.asarray(request.strokes), for_strokes(settings)
        painted = segment.add_strokes(cloud, request.source.image, strokes, mask=mask)
        if request.corrected:
            painted = segment.keep_classes(painted, request.corrected)
            asked = replace(asked, refine="none")
        if painted.painted and len(np.unique(painted.painted.ids)) > 1:
            return segment.fit_cloud(painted, asked), True
    return request.loaded or segment.fit_cloud(cloud, settings), False
