import numpy as np
import pytest
import scenes
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import segment
from segment import InputError, SettingsError, segment_image

MAIN = {"dims": (0, 0, 1), "alpha": 0.02}


def agreement(first, second):
    kept = (first > 0) & (second > 0)
    return adjusted_rand_score(first[kept], second[kept])


def test_a_shaded_material_is_one_class_and_has_the_id_of_its_line():
    pixels, truth = scenes.shaded()
    labels = segment_image(pixels, **MAIN).labels
    assert np.array_equal(labels[labels > 0], truth[labels > 0])
    assert agreement(segment_image(pixels, method="kmeans", k=3).labels, truth) < 0.9


@pytest.mark.parametrize("dims", [(0, 0, 0), (0, 0, 1), (0, 1, 1), (1, 1, 1), (0, 1, 2)])
@pytest.mark.parametrize("noise", [0, 1, 6])
@pytest.mark.parametrize(
    "colours",
    [
        (scenes.RED, scenes.GREEN, scenes.BLUE),
        ((40, 40, 40), (120, 120, 120), (220, 220, 220)),
        ((20, 60, 20), (200, 190, 170), (255, 255, 255)),
    ],
)
def test_flat_regions_are_not_split_or_joined(dims, noise, colours):
    pixels, truth = scenes.stripes(colours, noise)
    result = segment_image(pixels, dims=dims, alpha=0.02)
    assert agreement(result.labels, truth) == 1
    if not noise:
        assert result.labels.all()


def test_the_line_goes_to_the_shaded_class_even_if_refinement_moves_it():
    result = segment_image(scenes.photo("tissue"), **MAIN)
    spreads = [result.image.pixels[result.labels == label].std(axis=0).sum() for label in (1, 2, 3)]
    assert np.argmax(spreads) == 2
    centres = [flat.centre for flat in result.model.flats]
    assert np.allclose(centres, result.model.means, atol=0.05)


@pytest.mark.parametrize("dims", [(0, 0, 0), (0, 0, 1), (1, 1, 1)])
def test_the_blends_along_a_jpegs_borders_make_no_halo(dims, tmp_path):
    pixels, truth = scenes.stripes(((30, 40, 120), (200, 60, 50), (230, 230, 120)), shape=(60, 63))
    Image.fromarray(pixels).save(tmp_path / "scene.jpg", quality=90)
    assert np.array_equal(segment_image(tmp_path / "scene.jpg", dims=dims).labels, truth)


@pytest.mark.parametrize("rows", [9, 30])
def test_a_shadow_stays_with_its_material(rows):
    pixels, truth = scenes.stripes(((70, 60, 110), (220, 200, 90)), noise=2)
    pixels[:rows, 45:] = pixels[:rows, 45:] * np.linspace(0.3, 0.9, rows)[:, None, None]
    assert np.array_equal(segment_image(pixels, dims=(0, 1)).labels, truth)


def test_classes_of_one_dimension_run_from_dark_to_light():
    pixels, truth = scenes.stripes((scenes.BLUE, scenes.RED, scenes.GREEN))
    for keywords in ({"dims": (0, 0, 0)}, {"dims": (1, 1, 1)}, {"method": "kmeans", "k": 3}):
        labels = segment_image(pixels, **keywords).labels
        assert np.array_equal(labels, np.array([0, 3, 1, 2])[truth])


def test_published_noise_example():
    noisy, visible = scenes.with_noise(scenes.photo("tissue"), "green")
    published = segment_image(noisy, dims=(0, 0, 0, 0), alpha=0.02, published=True).labels
    assert (published[visible] == 0).mean() > 0.99
    means = segment_image(noisy, method="kmeans", k=4).model.means
    assert any(np.allclose(mean, [0.025, 0.9, 0.025], atol=0.03) for mean in means)


def test_published_is_the_estimator_on_every_pixel_with_an_exact_count():
    pixels = scenes.photo()[::3, ::3] // 8 * 8
    result = segment_image(pixels, dims=(0, 0, 0), alpha=0.02, published=True)
    labels = result.labels.ravel()
    fit = segment.TrimmedSubspaces((0, 0, 0), alpha=0.02).fit(pixels.reshape(-1, 3))
    assert (labels == 0).sum() == int(0.02 * labels.size)
    assert adjusted_rand_score(labels, fit.labels_) > 0.95  # MCD starts at random
    assert result.model.objective == pytest.approx(fit.objective_, rel=1e-4)


def test_noise_is_caught_and_leaves_the_classes_alone(shared):
    photos = [np.asarray(Image.open(path)) for path in sorted(shared.glob("photos/*.jpg"))]
    photos += [photo[::-1, ::-1] for photo in photos]  # other samples: one near tie moves the mean
    clean = [segment_image(photo, **MAIN).labels for photo in photos]
    assert all(0.019 <= (labels == 0).mean() <= 0.02 for labels in clean)
    reseeded = [segment_image(photo, seed=1, **MAIN).labels for photo in photos]
    assert np.mean([*map(agreement, clean, reseeded)]) > 0.98
    same = []
    for kind, target in {"green": 0.99, "salt and pepper": 0.95, "random": 0.95}.items():
        caught = []
        for seed, photo in enumerate(photos):
            noisy, visible = scenes.with_noise(photo, kind, seed=seed)
            labels = segment_image(noisy, **MAIN).labels
            caught.append((labels[visible] == 0).mean())
            same.append(agreement(labels, clean[seed]))
        assert np.mean(caught) > target, kind
    assert np.mean(same) > 0.95


def test_kmeans_is_as_good_as_scikit_learn_on_every_pixel():
    points = scenes.photo().reshape(-1, 3).astype(float)
    labels = segment_image(scenes.photo(), method="kmeans", k=3).labels.ravel()
    within = sum(points[labels == j].var(axis=0).sum() * (labels == j).sum() for j in (1, 2, 3))
    assert within <= 1.001 * KMeans(3, n_init=3, random_state=0).fit(points).inertia_


def test_the_thread_count_changes_nothing():
    results = []
    for threads in (1, 2, 5):
        with segment.limit_threads(threads):
            result = segment_image(scenes.photo(), **MAIN)
        results.append((result.labels.tobytes(), result.model.to_json()))
    assert len(set(results)) == 1


@pytest.mark.parametrize(
    "copy",
    [
        lambda pixels: pixels * np.uint16(257),
        lambda pixels: (pixels * np.uint16(16)).astype(">u2"),
        lambda pixels: pixels / 255,
        lambda pixels: pixels.astype(np.float32) * 1e-9,
        lambda pixels: pixels + np.uint16(30_000),
        lambda pixels: pixels.astype(np.int16) - 200,
        lambda pixels: pixels // 3 + 90,
        np.asfortranarray,
    ],
)
def test_other_depths_and_contrasts_get_the_same_classes(copy):
    pixels = scenes.photo()
    labels = segment_image(copy(pixels), **MAIN).labels
    assert agreement(labels, segment_image(pixels, **MAIN).labels) > 0.95
    assert 0.019 <= (labels == 0).mean() <= 0.02


def test_a_lesion_is_reported_as_a_patch_and_specks_are_not():
    pixels = scenes.with_noise(scenes.stripes(shape=(150, 150))[0], "random", 0.01)[0]
    assert segment_image(pixels, dims=(0, 0, 0), alpha=0.02).patches == ()
    pixels[70:82, 70:82] = (250, 200, 0)
    (patch,) = segment_image(pixels, dims=(0, 0, 0), alpha=0.02).patches
    assert (patch.pixels, patch.colour) == (144, (250, 200, 0))
    assert segment_image(pixels, dims=(0, 0, 0), alpha=0.02, fill=True).patches == (patch,)
    assert segment_image(pixels, dims=(0, 0, 0), alpha=0.01, trim="isolation").patches == ()


@pytest.mark.parametrize("keywords", [MAIN, {"method": "kmeans", "k": 3}, {"dims": (1, 2, 0)}])
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (9, 99, 199)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (300, 200)])
def test_one_colour_is_one_class_with_a_note(keywords, colour, shape):
    result = segment_image(np.full((*shape, 3), colour, np.uint8), **keywords)
    assert len(np.unique(result.labels)) == 1
    assert result.labels[0, 0] in (1, 2, 3)
    assert "empty" in result.model.notes[-1]
    assert segment.Model.from_json(result.model.to_json()).notes == result.model.notes


def test_two_colours_under_three_classes():
    pixels, truth = scenes.stripes((scenes.RED, scenes.BLUE), noise=0)
    result = segment_image(pixels, **MAIN)
    assert np.array_equal(result.labels, truth)
    assert "class 3 is empty" in result.model.notes[-1]


def test_a_grey_photo_saved_as_rgb_is_split_by_brightness():
    grey = scenes.photo()[..., 1]
    result = segment_image(np.dstack([grey] * 3), **MAIN)
    assert "one line" in result.model.notes[0]
    assert agreement(result.labels, segment_image(grey, dims=(0, 0, 0), alpha=0.02).labels) > 0.9


@pytest.mark.parametrize("keywords", [{}, {"scale": "mad"}, {"published": True}])
def test_a_white_background_is_one_untrimmed_class(keywords):
    pixels = np.full((300, 400, 3), 255, np.uint8)
    pixels[100:200, 100:250] = scenes.photo()[250:350, 200:350]
    background = (pixels == 255).all(axis=-1)
    labels = segment_image(pixels, **MAIN, **keywords).labels
    (label,) = np.unique(labels[background])
    assert label > 0
    assert (labels[~background] == label).mean() < 0.05


def test_a_smooth_gradient_loses_no_stripe():
    pixels = np.linspace(0, 255, 400)[:, np.newaxis] * np.ones((300, 1, 1)) * [1, 0.6, 0.3]
    assert segment_image(pixels.round().astype(np.uint8), dims=(1,), alpha=0.02).labels.all()


@pytest.mark.parametrize("keywords", [{"dims": (0, 0)}, {"method": "kmeans", "k": 2}])
def test_a_thing_too_small_for_the_sample_gets_the_spare_class(keywords):
    pixels = np.full((3000, 4000, 3), 250, np.uint8)
    pixels[1000:1008, 1000:1008] = scenes.RED
    assert (segment.summarise(pixels).colours > 0.9).all()
    result = segment_image(pixels, **keywords)
    assert [row["pixels"] for row in result.table()] == [64, 12_000_000 - 64, 0]
    assert not result.model.notes


def test_a_small_rough_object_on_white_keeps_its_vote():
    pixels = np.full((200, 200, 3), 255, np.uint8)
    pixels[:40, :40] = scenes.stripes((scenes.GREEN,), 8, (40, 40))[0]
    labels = segment_image(pixels, dims=(0, 0), alpha=0.03, trim="isolation").labels
    assert set(np.unique(labels[:40, :40])) <= {0, 1}
    assert (labels[40:] == 2).all()


def test_stacks_channels_first_alpha_and_masked_arrays():
    pixels, truth = scenes.stripes()
    hidden = np.zeros(truth.shape, bool)
    hidden[:9] = True
    masked = np.ma.masked_array(pixels, np.dstack([hidden] * 3))
    for image in (masked, np.dstack([pixels, np.uint8(255) * ~hidden])):
        assert np.array_equal(
            segment_image(image, dims=(0,) * 3).labels, np.where(hidden, 255, truth)
        )
    stack = np.stack([pixels, pixels[:, ::-1]]).transpose(0, 3, 1, 2)
    labels = segment_image(stack, dims=(0, 0, 0), channel_axis=1).labels
    assert np.array_equal(labels, [truth, truth[:, ::-1]])


def test_the_callers_array_is_untouched():
    pixels = scenes.stripes()[0] / np.float32(255)
    before = pixels.copy()
    segment_image(pixels, space="lab", scale="mad", fill=True, **MAIN).table()
    assert np.array_equal(pixels, before)
    assert pixels.flags.writeable


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"dims": (0, 0, 1)}, "--dims 0,0,0"),
        ({"dims": (0, 0), "alpha": 1}, "alpha"),
        ({"dims": (0, 0), "alpha": float("nan")}, "alpha"),
        ({"dims": (0,) * 255}, "254"),
        ({"k": 255}, "254"),
        ({"dims": (0, 0), "k": 3}, "k is 3"),
        ({"dims": (0, 0), "space": "lab"}, "3 channels"),
        ({"dims": (0, 0), "published": True, "trim": "spatial"}, "published"),
        ({"dims": (0, 0), "alhpa": 0.1}, "alhpa"),
        ({"method": "kmeans"}, "-k"),
    ],
)
def test_wrong_settings_get_one_line(keywords, words):
    with pytest.raises(SettingsError, match=words) as caught:
        segment_image(scenes.stripes()[0][..., 0], **keywords)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "image", [np.zeros(5), np.zeros((0, 4, 3)), np.full((4, 4), np.nan), np.zeros((4, 4), complex)]
)
def test_what_is_no_image_is_refused(image):
    with pytest.raises(InputError):
        segment_image(image, dims=(0, 0))
