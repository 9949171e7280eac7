"""`ocellus image surf`: known blobs, the same points everywhere, and repeatability beside dlib."""

import cv2
import numpy as np
import pytest

from dlib_surf import dlib_surf
from harness import data_file
from vision_harness import noise, run_image, under_tight_limits

SIDE = 400  # of the photos
BLOBS = [(40.5, 41.0, 3.0), (88.0, 43.25, 4.5), (63.5, 86.5, 6.0)]  # x, y and sigma


def surf(image, *options, device="reference", limits=None):
    """Rows of x, y, size, angle and response, and the descriptors."""
    report = run_image("surf", image, device, *options, limits=limits, out=None)[1]
    assert report["cpu_steps"] == 0
    found = report["keypoints"]
    points = [[point[key] for key in ("x", "y", "size", "angle", "response")] for point in found]
    return np.array(points).reshape(-1, 5), np.array([point["descriptor"] for point in found])


def blobs(contrast=200):
    y, x = np.mgrid[:128, :128]
    bumps = sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * s * s)) for a, b, s in BLOBS)
    return np.rint(20 + contrast * bumps).astype(np.uint8)


def texture(width, height):
    return cv2.resize(
        noise(width // 6, height // 6), (width, height), interpolation=cv2.INTER_CUBIC
    )


def test_blobs_are_found_where_they_are():
    points, _ = surf(blobs(), "--threshold", "1000")
    sizes = []
    for x, y, _ in BLOBS:
        nearest = points[np.hypot(points[:, 0] - x, points[:, 1] - y).argmin()]
        assert np.hypot(nearest[0] - x, nearest[1] - y) < 0.25
        sizes.append(nearest[2])
    assert np.allclose(np.array(sizes) / [s for *_, s in BLOBS], 5.3, rtol=0.15)


def test_a_response_is_a_product_of_differences_of_mean_levels():
    """That is OpenCV's unit. The lobes of the 15-pixel filter are 5 x 9."""
    y, x = np.mgrid[-30:31, -30:31]
    image = np.rint(90 * np.exp(-(x * x + y * y) / 18)).astype(np.uint8)
    left, middle, right = image[26:35, 23:38].reshape(9, 3, 5).mean(axis=(0, 2))
    (x, y, _, _, response), *_ = surf(image)[0]
    assert (x, y) == (30, 30)
    assert response == pytest.approx((left - 2 * middle + right) ** 2, rel=1e-3)


def test_the_threshold_only_selects():
    image = cv2.resize(noise(58, 48), (230, 191))
    every, descriptors = surf(image, "--threshold", "0")
    assert len(every) > image.size / 128  # the usual capacity
    assert (np.diff(every[:, 4]) <= 0).all()
    assert np.allclose(np.linalg.norm(descriptors, axis=1), 1, atol=1e-4)
    strong, _ = surf(image, "--threshold", "3000")
    assert len(strong) > 10
    assert np.array_equal(strong, every[every[:, 4] > 3000])


def test_the_mask_only_selects(tmp_path):
    image = texture(121, 97)
    mask = noise(121, 97) & 1
    np.save(tmp_path / "mask.npy", mask)
    every, _ = surf(image)
    x, y = np.floor(every[:, :2] + 0.5).astype(int).T
    kept, _ = surf(image, "--mask", tmp_path / "mask.npy")
    assert 0 < len(kept) < len(every)
    assert np.array_equal(kept, every[mask[y, x] != 0])


def test_extended_descriptors_split_the_sums():
    image = texture(100, 90)
    points, plain = surf(image, "--upright")
    assert not points[:, 3].any()
    halves = surf(image, "--upright", "--extended")[1].reshape(-1, 16, 2, 2, 2)
    joined = halves.sum(axis=3).swapaxes(2, 3).reshape(-1, 64)
    assert np.allclose(joined / np.linalg.norm(joined, axis=1, keepdims=True), plain, atol=1e-4)


def test_the_angle_points_uphill():
    y, x = np.mgrid[-40:41, -40:41]
    for degrees in (0, 50, 160, 200, 290):
        ramp = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
        image = np.rint(128 + 2.2 * ramp + 12 * np.exp(-(x * x + y * y) / 18)).astype(np.uint8)
        angle = surf(image, "--threshold", "20")[0][0, 3]
        assert 0 <= angle < 360
        assert abs((angle - degrees + 180) % 360 - 180) < 8


@pytest.mark.parametrize("size", [(1, 1), (23, 200), (24, 24), (200, 25), (47, 45)])
def test_small_pictures(size):
    points, _ = surf(noise(*size), "--threshold", "0")
    assert ((points[:, :2] >= 10) & (points[:, :2] <= np.subtract(size, 11))).all()


def test_out_shows_the_keypoints():
    drawn, report = run_image("surf", blobs(), "reference", "--threshold", "1000")
    green = (drawn == [0, 255, 0]).all(axis=2)
    assert all(green[round(p["y"]), round(p["x"] + p["size"] / 2)] for p in report["keypoints"])
    assert np.array_equal(drawn[~green][:, 0], blobs()[~green])


def assert_same_as_reference(options, device, limits=None):
    image = np.hstack([blobs(), texture(128, 128)[:, :37]])
    points, descriptors = surf(image, *options, device=device, limits=limits)
    expected, expected_descriptors = surf(image, *options)
    assert len(expected) > 10
    assert np.array_equal(points[:, :3], expected[:, :3])
    assert np.allclose(points, expected, rtol=1e-5, atol=1e-3)
    assert np.allclose(descriptors, expected_descriptors, atol=1e-5)


@pytest.mark.slow
@under_tight_limits
def test_every_device_finds_the_same(device, limits, monkeypatch):
    monkeypatch.setenv("POCL_MAX_WORK_GROUP_SIZE", "64")
    assert_same_as_reference(
        ["--upright", "--extended"] if device == "gles" else [], device, limits
    )


@pytest.mark.parametrize("options", [[], ["--upright"], ["--extended"]])
def test_the_micro_kernels_find_the_same(options):
    assert_same_as_reference(options, "cpu")


def both_surfs(image):
    return surf(image), dlib_surf(image)[:2]


def found_again(original, changed, matrix, count=150):
    """Of the strongest points that both pictures can show, the share that has a point within 2.5
    pixels of where it went, and the share whose nearest descriptor is that point's."""
    (before, descriptors), (after, later) = original, changed
    reach = (SIDE / 2 - 30) / max(1, np.hypot(*matrix[0, :2]))
    origins = (after[:, :2] - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T
    first, second = (
        np.flatnonzero(np.linalg.norm(points - SIDE / 2, axis=1) < reach)[:count]
        for points in (before[:, :2], origins)
    )
    moved = before[first, :2] @ matrix[:, :2].T + matrix[:, 2]
    near = np.linalg.norm(moved[:, None] - after[second, :2], axis=2) < 2.5
    nearest = (descriptors[first] @ later[second].T).argmax(axis=1)
    return np.array([near.any(axis=1).mean(), near[np.arange(len(first)), nearest].mean()])


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [[(20, 1, 0), (45, 1, 0), (110, 1, 0)], [(0, 0.7, 0), (0, 1.4, 0)], [(0, 1, 1.5), (0, 1, 3)]],
    ids=["rotation", "scale", "blur"],
)
def test_points_are_found_again_as_often_as_dlibs(changes):
    scores = []
    for name in ("astronaut.png", "camera.png", "coffee.png"):
        image = cv2.imread(str(data_file(f"images/{name}")), cv2.IMREAD_GRAYSCALE)[:SIDE, 60:][
            :, :SIDE
        ]
        originals = both_surfs(image)
        for degrees, scale, sigma in changes:
            matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, scale)
            changed = cv2.warpAffine(image, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
            changed = cv2.GaussianBlur(changed, (0, 0), sigma) if sigma else changed
            pairs = zip(originals, both_surfs(changed), strict=True)
            scores.append([found_again(*pair, matrix) for pair in pairs])
    ours, dlibs = np.mean(scores, axis=0)
    print(f"found again and matched: {ours.round(3)} against dlib's {dlibs.round(3)}")
    assert (ours >= dlibs).all()
