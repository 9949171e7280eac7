"""`ocellus image detect` against OpenCV's detectMultiScale."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from harness import data_file, draw, ocellus
from vision_harness import noise, run_image, under_tight_limits

FOLDER = Path("/usr/share/opencv4")  # Debian's opencv-data
CASCADES = sorted(FOLDER.glob("*cascades/*.xml"))
FACES = FOLDER / "haarcascades/haarcascade_frontalface_alt.xml"
EYES = FOLDER / "haarcascades/haarcascade_eye_tree_eyeglasses.xml"
LBP = FOLDER / "lbpcascades/lbpcascade_frontalface.xml"
LONG = FOLDER / "haarcascades/haarcascade_frontalface_alt_tree.xml"
OLD = next(FOLDER.glob("*/*_plate_rus_16stages.xml"), FOLDER)  # its name differs between versions


def photo(name):
    return cv2.imread(str(data_file(f"images/{name}")), cv2.IMREAD_GRAYSCALE)


def texture(width, height):
    return cv2.resize(noise(width // 4 + 1, height // 4 + 1), (width, height))


def check(image, cascade, device="reference", *, limits=None, scale=1.1, neighbors=3, **sizes):
    """The boxes must be OpenCV's to the pixel, and sorted. Returns them."""
    options = ["--cascade", cascade, "--scale", str(scale), "--neighbors", str(neighbors)]
    for name, size in sizes.items():
        options += [f"--{name[:3]}-size", "{}x{}".format(*size)]
    report = run_image("detect", image, device, *options, limits=limits, out=None)[1]
    found = [(box["y"], box["x"], box["width"], box["height"]) for box in report["objects"]]
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    boxes = cv2.CascadeClassifier(str(cascade)).detectMultiScale(grey, scale, neighbors, **sizes)
    assert found == sorted((y, x, width, height) for x, y, width, height in boxes)
    assert report["cpu_steps"] == 0
    return found


def first_stages(cascade, count, folder):
    """The cascade cut short, so that many windows pass."""
    text = re.sub(r"(?s)<!--.*?-->", "", cascade.read_text())
    ends = list(re.finditer(r"(</weakClassifiers>|</next>)\s*</_>", text))
    path = folder / cascade.name
    path.write_text(text[: ends[count - 1].end()] + text[ends[-1].end() :])
    return path


def test_opencv_data_is_installed():
    assert {FACES, EYES, LBP, LONG, OLD} <= set(CASCADES)


@pytest.mark.parametrize("cascade", CASCADES, ids=lambda path: path.stem)
def test_every_cascade_passes_the_same_windows(cascade, tmp_path):
    short = first_stages(cascade, 3, tmp_path)
    assert check(texture(draw(120, 150), draw(120, 150)), short, neighbors=0)


@pytest.mark.slow
@pytest.mark.parametrize("cascade", CASCADES, ids=lambda path: path.stem)
def test_every_cascade_on_a_photo(cascade):
    check(photo("astronaut.png")[30:230, 120:341], cascade, neighbors=0, scale=1.2)


def test_sizes_scales_and_grouping(tmp_path):
    short = first_stages(LBP, 5, tmp_path)
    total = 0
    for _ in range(25):
        sizes = [{}, {"minSize": draw(1, 90, 2)}, {"maxSize": draw(20, 90, 2)}][draw(0, 2)]
        image = texture(draw(1, 170), draw(1, 170))
        total += len(check(image, short, scale=draw(105, 220) / 100, neighbors=draw(0, 4), **sizes))
    assert total > 100


def test_more_windows_than_the_usual_capacity(tmp_path):
    assert len(check(texture(300, 200), first_stages(FACES, 1, tmp_path), neighbors=0)) > 4096


def test_a_flat_picture_has_nothing():
    assert not check(np.full((60, 60), 255, np.uint8), FACES, neighbors=0)


@pytest.mark.slow
@under_tight_limits
def test_one_face_on_every_device(device, limits, monkeypatch):
    """OpenCV's own results differed between its CPU and OpenCL paths with these settings."""
    monkeypatch.setenv("POCL_MAX_WORK_GROUP_SIZE", "64")
    face = photo("astronaut.png")[20:240, 110:340]
    found = check(face, FACES, device, limits=limits, scale=1.08, neighbors=4, minSize=(80, 80))
    assert len(found) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "limits", "cascade"),
    [("gles", "minimum", LONG), ("gles-fragment", "minimum", EYES), ("vulkan", "minimum", LBP)],
)
def test_other_kinds_on_a_gpu(device, limits, cascade):
    face = photo("astronaut.png")[50:200, 150:300]
    assert check(face, cascade, device, limits=limits, neighbors=0)


def test_a_hundred_scales_take_few_steps():
    options = ["--cascade", LBP, "--scale", "1.02"]
    assert run_image("detect", texture(200, 200), "reference", *options, out=None)[1]["steps"] < 25


def test_colour_is_made_grey_and_out_shows_the_boxes():
    image = cv2.imread(str(data_file("images/astronaut.png")))[20:240, 110:340, ::-1].copy()
    ((y, x, width, height),) = check(image, FACES, minSize=(80, 80))
    drawn = run_image("detect", image, "reference", "--cascade", FACES, "--min-size", "80x80")[0]
    rows, columns = np.nonzero((drawn != image).any(axis=2))
    assert (rows.min(), rows.max()) == (y, y + height - 1)
    assert (columns.min(), columns.max()) == (x, x + width - 1)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("  ", "\t").replace("LBP<", "\n LBP\n<").encode(),
    ],
)
def test_files_as_editors_save_them(encode, tmp_path):
    short = first_stages(LBP, 3, tmp_path)
    image = texture(80, 60)
    expected = check(image, short, neighbors=0)
    short.write_bytes(encode(short.read_text()))
    report = run_image("detect", image, "reference", "--cascade", short, "--neighbors=0", out=None)
    assert len(report[1]["objects"]) == len(expected) > 0


@pytest.mark.parametrize(
    ("cascade", "pattern", "replacement", "status", "message"),
    [
        (LBP, r"(?s).*", "", 2, "is not XML"),
        (LBP, r"(?s)<features>.*", "", 2, "is not XML: line"),
        (LBP, r"(?s).*", "<html><body>Not found</body></html>", 2, "not one of OpenCV's"),
        (LBP, r"(?s).*", "<a>" * 100, 2, "nests"),
        (LBP, r"(?s).*", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', 2, "DOCTYPE"),
        (LBP, r">LBP<", ">HOG<", 3, "HOG"),
        (LBP, r"<width>24", "<width>256", 2, "from 3 to 255"),
        (LBP, r"<width>24", "<width>23", 2, "outside the window"),
        (LBP, r"<width>24</width>", "", 2, "has no <width>"),
        (LBP, r"(?s)<stages>.*</stages>", "<stages/>", 2, "no stages"),
        (LBP, r"(?s)<weakClassifiers>.*?</weakClassifiers>", "<weakClassifiers/>", 2, "stage 0"),
        (LBP, r"0 -1 46 ", "0 -1 136 ", 2, "no feature 136"),
        (LBP, r"0 -1 46 ", "0 -1 -1 ", 2, "no feature -1"),
        (LBP, r"0 -1 46 ", "0 -2 46 ", 2, "no leaf 2"),
        (LBP, r"0 -1 46 ", "1 -1 46 ", 2, "leads to node 1"),
        (LBP, r"0 -1 46 ", "0 -1 ", 2, "10 numbers"),
        (LBP, r"0 -1 46 ", "0 -1 1e10 ", 2, "whole number"),
        (LBP, r"-0\.752", "-0,752", 2, "is not a number"),
        (LBP, r"-0\.752\d*", "nan", 2, "is not a number"),
        (LBP, r"-0\.752\d*", "1e300", 2, "not finite"),
        (LBP, r"17 1 2 5", "17 1 1431655766 5", 2, "outside the window"),
        (LBP, r"17 1 2 5", "17 1 -2 5", 2, "outside the window"),
        (FACES, r"3 7 14 4 -1\.", "3 7 14 4 -1.5", 2, "whole number"),
        (FACES, r"3 7 14 4 -1\.", "3 7 14 4 1e9", 2, "weights"),
        (FACES, r"</rects>", "</rects><tilted>1</tilted>", 2, "outside the window"),
        (FACES, r"<rects>", "<rects><_/><_/>", 2, "4 rectangles"),
        (OLD, r"<left_val>.*?</left_val>", "<left_node>0</left_node>", 2, "leads to node 0"),
        (OLD, r"<next>-1", "<next>2", 3, "old format"),
    ],
)
def test_bad_files(cascade, pattern, replacement, status, message, tmp_path):
    text, changes = re.subn(pattern, replacement, cascade.read_text(), count=1)
    assert changes == 1
    (tmp_path / "bad.xml").write_text(text)
    np.save(tmp_path / "in.npy", noise(30, 30))
    options = ["--cascade", tmp_path / "bad.xml", "--device", "reference"]
    error = ocellus("image", "detect", tmp_path / "in.npy", *options, status=status).stderr
    assert "bad.xml: " in error
    assert message in error
