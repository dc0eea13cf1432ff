import numpy as np
import pytest
from scipy import ndimage, stats

from overread.images.degradations import COMBINED, DEGRADATIONS, degrade, levels
from overread.images.features import FEATURES, measure


def named(image):
    return dict(zip(FEATURES, measure(image), strict=True))


def texture(shape=(90, 120)):
    smooth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 1.5)
    slope = np.linspace(-0.4, 0.4, shape[1])
    return np.clip(0.5 + slope + smooth / 2, 0, 1).astype(np.float32)


def test_measurements_match_their_definitions():
    image = texture()
    exact = image.astype(float)
    inner = exact[1:-1, 1:-1]
    bins = np.minimum(255, (inner * 256).astype(int)).ravel()
    down, across = np.gradient(exact)
    mask = np.outer([1, -2, 1], [1, -2, 1])
    expected = {
        "brightness": inner.mean(),
        "contrast": inner.std(),
        "dynamic_range": np.ptp(np.percentile(bins, [1, 99], method="inverted_cdf")) / 255,
        "entropy": stats.entropy(np.bincount(bins), base=2),
        "dark_share": np.mean(inner < 1 / 16),
        "bright_share": np.mean(inner >= 15 / 16),
        "sharpness": np.sqrt(np.mean(ndimage.laplace(exact)[1:-1, 1:-1] ** 2)),
        "edge_strength": (abs(down) + abs(across))[1:-1, 1:-1].mean(),
        "noise": abs(ndimage.convolve(exact, mask))[1:-1, 1:-1].mean() * np.sqrt(np.pi / 2) / 6,
    }
    assert named(image) == pytest.approx(expected, rel=1e-4)


def test_noise_recovers_a_known_spread_in_a_large_image():
    image = np.random.default_rng(1).normal(0.5, 0.03, (1024, 900))
    assert named(image)["noise"] == pytest.approx(0.03, rel=0.02)


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 40, 3)])
def test_a_flat_image_of_any_shape_has_only_brightness(shape):
    assert measure(np.full(shape, 0.3)) == pytest.approx([0.3] + [0] * 8, abs=1e-6)


@pytest.mark.parametrize("kind", [*DEGRADATIONS, COMBINED])
@pytest.mark.parametrize("colour", [False, True])
def test_damage_grows_with_each_step_and_keeps_the_form(kind, colour):
    image = np.dstack([texture(), texture() / 2, 1 - texture()]) if colour else texture()
    before = image.copy()
    damaged = [degrade(image, kind, step) for step in range(len(levels(kind)))]
    harm = [np.abs(each - image).mean() for each in damaged]
    assert harm[0] == 0
    assert harm == sorted(set(harm))
    assert all(each.shape == image.shape and each.dtype == np.float32 for each in damaged)
    assert all(each.min() >= 0 and each.max() <= 1 for each in damaged)
    assert np.array_equal(image, before)
    assert np.array_equal(damaged[-1], degrade(image, kind, len(damaged) - 1))


def test_the_named_levels_do_what_they_say():
    image = texture()
    assert levels("blur") == (1, 3, 5, 7, 11, 15, 21)
    cut = degrade(image, "contrast", levels("contrast").index(15))
    assert cut.std() == pytest.approx(0.85 * image.std(), rel=1e-4)
    covered = degrade(np.ones((200, 300), np.float32), "occlusion", levels("occlusion").index(20))
    assert 1 - covered.mean() == pytest.approx(0.2, abs=0.005)
