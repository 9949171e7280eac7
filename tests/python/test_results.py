"""Boxes and pictures for a photo, from models whose right answers are known and from real ones."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

from harness import data_file, make_model, node, ocellus, random

f32 = np.float32
WIDTH, HEIGHT = 96, 64  # of the models' input; the photo is 400x200
CELLS = [(x, y, s) for s in (8, 16, 32) for y in range(HEIGHT // s) for x in range(WIDTH // s)]

# Row, class, score, and left, top, right and bottom in the input's pixels. The second overlaps the
# first and is dropped; the third does too, but has another class; the last scores too little.
BOXES = [
    (40, 1, 0.9, 24, 16, 48, 40),
    (41, 1, 0.8, 25, 17, 49, 41),
    (99, 2, 0.7, 24, 16, 48, 40),
    (125, 1, 0.6, 60, 2, 90, 32),
    (7, 2, 0.1, 4, 20, 14, 30),
]
KEPT = [BOXES[0], BOXES[2], BOXES[3]]
# The photo's left and top at the input's corner, and its pixels across and down in one of those.
FITS = {
    "stretch": (0, 0, 400 / 96, 200 / 64),
    "letterbox": (0, -8 * 400 / 96, 400 / 96, 400 / 96),
    "crop": (50, 0, 200 / 64, 200 / 64),
}
SIZES = f32([WIDTH, HEIGHT, WIDTH, HEIGHT])


def yolo_rows(per_cell=1):
    """Centre, size, objectness and three scores."""
    rows = f32([[(x + 0.5) * s, (y + 0.5) * s, s, s, 0, 0, 0, 0] for x, y, s in CELLS] * per_cell)
    for row, index, score, left, top, right, bottom in BOXES:
        rows[row, :5] = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top, 0.9375
        rows[row, 5 + index] = score / 0.9375
    return rows


def yolov8(units=1):
    rows = yolo_rows()
    return np.hstack([rows[:, :4] / units, rows[:, 5:] * rows[:, 4:5]]).T[None]


def yolox():
    rows, cells = yolo_rows(), f32(CELLS)
    rows[:, :2] = rows[:, :2] / cells[:, 2:] - cells[:, :2]
    rows[:, 2:4] = np.log(rows[:, 2:4] / cells[:, 2:])
    return rows[None]


def corners():
    scores = f32([[1 - score, score * (i == 1), score * (i == 2)] for _, i, score, *_ in BOXES])
    return [scores[None], f32(BOXES)[None, :, 3:] / SIZES]


def ssd():
    """The last row is past the count."""
    rows = f32([*KEPT, BOXES[4], BOXES[1]])[None]
    return [(rows[..., 3:] / SIZES)[..., [1, 0, 3, 2]], rows[..., 1], rows[..., 2], f32([4])]


LAYOUTS = {
    "yolov5": [yolo_rows(3)[None]],
    "yolov8": [yolov8()],
    "yolov8 in fractions": [yolov8(SIZES)],
    "yolox": [yolox()],
    "corners": corners(),
    "corners first": corners()[::-1],
    "ssd": ssd(),
    "ssd of TensorFlow 2": [ssd()[i] for i in (2, 0, 3, 1)],
}


@pytest.fixture
def show(tmp_path):
    """Runs a model on a grey photo. Arrays stand for a model that always gives them."""
    Image.new("L", (400, 200), 90).save(tmp_path / "photo.png")

    def show(model, *options, status=0):
        if isinstance(model, list):
            constants = {f"c{i}": array for i, array in enumerate(model)}
            nodes = [node("Identity", name, f"y{name}") for name in constants]
            inputs = {"x": np.zeros((1, 3, HEIGHT, WIDTH), f32)}
            model = make_model(nodes, inputs, constants, [f"y{name}" for name in constants])
        onnx.save(model, tmp_path / "model.onnx")
        files = tmp_path / "model.onnx", tmp_path / "photo.png"
        defaults = "--device", "reference", "--normalize", "unit"
        return ocellus("run", *files, *defaults, *options, status=status)

    return show


def objects_of(finished):
    keys = "index", "score", "x", "y", "width", "height"
    return [[item[key] for key in keys] for item in json.loads(finished.stdout)["objects"]]


def assert_finds(finished, boxes=KEPT, fit="stretch"):
    x, y, across, down = FITS[fit]
    edges = np.clip(f32(boxes)[:, 3:] * ([across, down] * 2) + [x, y] * 2, 0, [400, 200] * 2)
    expected = np.hstack([f32(boxes)[:, 1:3], edges[:, :2], edges[:, 2:] - edges[:, :2]])
    np.testing.assert_allclose(objects_of(finished), expected, atol=1e-3)


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_boxes_come_in_the_photos_pixels(show, layout, fit):
    assert_finds(show(LAYOUTS[layout], "--fit", fit, "--json"), fit=fit)


def test_threshold_and_overlap(show):
    assert_finds(show([yolov8()], "--json", "--threshold", 0.75), BOXES[:1])
    assert_finds(show([yolov8()], "--json", "--threshold", 0, "--overlap", 0.9), BOXES)
    assert objects_of(show([yolov8()], "--json", "--threshold", 1)) == []
    assert "from 0 to 1" in show([yolov8()], "--threshold", 50, status=2).stderr


@pytest.mark.parametrize(
    ("output", "layout"),
    [
        (yolo_rows()[None], "yolov5"),
        (yolo_rows(2)[None], "yolov5"),
        (yolov8().transpose(0, 2, 1), "yolov8"),
        (yolov8(SIZES).transpose(0, 2, 1), "yolov8"),
    ],
)
def test_a_doubtful_layout_must_be_named(show, output, layout):
    assert "objects" not in json.loads(show([output], "--json").stdout)
    assert "--boxes" in show([output], "--threshold", 0.3, status=2).stderr
    assert_finds(show([output], "--json", "--boxes", layout))


def test_offsets_are_not_taken_for_corners(show):
    finished = show([random(1, 50, 2, low=0), random(1, 50, 4)], "--json")
    assert "objects" not in json.loads(finished.stdout)
    assert "not decoded corners" in finished.stderr
    assert "SSD has the outputs" in show(corners(), "--boxes", "ssd", status=2).stderr


def test_objects_are_labelled_and_drawn(show, tmp_path):
    (tmp_path / "labels").write_text("ant\nbee\ncat\n")
    options = "--labels", tmp_path / "labels", "--threshold", 0.85, "--draw"
    printed = show([yolov8()], *options, tmp_path / "drawn.png").stdout
    assert printed.split()[-7:] == ["0.9000", "100.0", "50.0", "100.0", "75.0", "1", "bee"]
    frame = np.zeros((200, 400), bool)
    frame[50:125, 100:200] = True
    frame[52:123, 102:198] = False
    drawn = np.asarray(Image.open(tmp_path / "drawn.png"))
    np.testing.assert_array_equal((drawn != 90).any(axis=2), frame)
    show([yolov8()], *options, tmp_path / "drawn.JPG")
    jpeg = Image.open(tmp_path / "drawn.JPG")
    assert jpeg.format == "JPEG"
    assert np.abs(np.asarray(jpeg).astype(int) - drawn).mean() < 1


def test_drawing_is_refused_with_the_cause(show, tmp_path):
    def refusal(outputs, name):
        return show(outputs, "--draw", tmp_path / name, status=2).stderr

    assert "would overwrite the input" in refusal([yolov8()], "photo.png")
    assert ".png, .jpg, .bmp or .pnm" in refusal([yolov8()], "drawn.gif")
    assert "cannot be written" in refusal([yolov8()], "missing/drawn.png")
    assert "nothing to draw" in refusal([random(1, 10)], "drawn.png")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.onnx", "photo.png"]


@pytest.fixture
def draw(show, tmp_path):
    def draw(model, *options):
        show(model, "--draw", tmp_path / "drawn.png", *options)
        return np.asarray(Image.open(tmp_path / "drawn.png"))

    return draw


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_masks_and_images(draw, order):
    def picture(values, *options):
        return draw([f32(values).transpose(order)[None]], *options)

    pixels = random(32, 48, 3, dtype=np.uint8, low=0, high=255)
    pixels[0, :2] = [[0], [255]]
    grey = pixels[..., :1]
    equal = np.testing.assert_array_equal
    equal(picture(grey / 255), grey[..., 0])
    equal(picture(grey * 3.0 - 500), grey[..., 0])
    equal(picture(grey / 255, "--fit", "letterbox"), grey[4:28, :, 0])
    equal(picture(pixels), pixels)
    equal(picture(pixels / 127.5 - 1, "--normalize", "signed"), pixels)
    equal(picture(pixels / 255, "--model-order", "bgr"), pixels[..., ::-1])

    for count, options in (5, []), (3, ["--classes"]):
        scores = random(32, 48, count)
        colours, classes = picture(scores, *options), scores.argmax(axis=2)
        equal(colours, draw([classes[None]]))
        assert len(np.unique(colours.reshape(-1, 3), axis=0)) == count
        equal(colours.any(axis=2), classes > 0)


def overlap(found, box):
    _, _, x, y, width, height = found
    sides = np.minimum([x + width, y + height], box[2:]) - np.maximum([x, y], box[:2])
    shared = np.maximum(sides, 0).prod()
    return shared / (width * height + (box[2] - box[0]) * (box[3] - box[1]) - shared)


def run_real(model, photo, *options):
    files = data_file(f"models/{model}"), data_file(f"images/{photo}")
    return ocellus("run", *files, "--device", "reference", "--json", *options)


@pytest.mark.parametrize("fit", FITS)
def test_ultraface_finds_the_face(fit):
    options = "--mean", 127, "--std", 128, "--fit", fit
    (face,) = objects_of(run_real("ultraface_rfb_320.onnx", "grace_hopper.jpg", *options))
    assert face[0] == 1
    assert overlap(face, [169, 120, 358, 336]) > 0.8


def test_super_resolution_gives_the_photo_again(tmp_path):
    options = "--normalize", "unit", "--draw", tmp_path / "large.png"
    run_real("super_resolution_x3.onnx", "camera.png", *options)
    expected = Image.open(data_file("images/camera.png")).resize((672, 672))
    difference = np.asarray(Image.open(tmp_path / "large.png")) - np.asarray(expected, float)
    assert np.abs(difference).mean() < 6


@pytest.mark.parametrize(
    ("model", "options", "share"),
    [("deeplabv3_257", [], 0.619), ("selfie_segmentation", ["--normalize", "unit"], 0.579)],
)
def test_segmenters_mark_the_person(tmp_path, model, options, share):
    run_real(f"{model}.tflite", "grace_hopper.jpg", *options, "--draw", tmp_path / "mask.png")
    marked = np.asarray(Image.open(tmp_path / "mask.png").convert("RGB")).max(axis=2) > 127
    assert marked.mean() == pytest.approx(share, abs=0.02)
    assert marked[100, 128]
    assert not marked[10, 245]


def test_ssd_finds_the_cup():
    best = json.loads(run_real("ssd_mobilenet_v1_coco_uint8.tflite", "coffee.png").stdout)
    cup = best["objects"][0]
    assert cup["label"] == "cup"
    assert (
        overlap([0, 0, cup["x"], cup["y"], cup["width"], cup["height"]], [168, 16, 426, 312]) > 0.8
    )
