"""Photos decode as Pillow shows them. A model that passes its input on makes the pixels visible."""

import io
import struct
import zlib

import numpy as np
import onnx
import pytest
from PIL import Image, ImageOps

from harness import data_file, ocellus, random, single_node


def as_pillow_shows(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode == "I;16":  # convert would clip these, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return np.asarray(image.convert("RGB"))


def run_photo(folder, path, height, width, status=0):
    model = folder / f"{width}x{height}.onnx"
    if not model.exists():
        onnx.save(single_node("Relu", {"x": np.zeros((1, 3, height, width), np.float32)}), model)
    options = ["--normalize", "none", "--device", "reference", "--out", folder]
    return ocellus("run", model, path, *options, status=status)


def check_photo(folder, path):
    expected = as_pillow_shows(path)
    height, width, _ = expected.shape
    assert f" {width}x{height}," in run_photo(folder, path, height, width).stdout
    pixels = np.load(folder / "y.npy")[0].transpose(1, 2, 0)
    np.testing.assert_array_equal(np.rint(pixels), expected, err_msg=str(path))


def refusal(folder, content):
    path = folder / "photo"
    path.write_bytes(content)
    message = run_photo(folder, path, 4, 4, status=2).stderr
    assert str(path) in message
    assert not (folder / "y.npy").exists()
    return message


def encode(kind, mode="RGB", **options):
    pixels = random(19, 27, 4, dtype=np.uint8, low=0, high=255)
    image = Image.frombytes("CMYK" if mode == "CMYK" else "RGBA", (27, 19), pixels.tobytes())
    stream = io.BytesIO()
    image.convert(mode).save(stream, kind, **options)
    return stream.getvalue()


def check_content(folder, content):
    path = folder / "misnamed.npy"  # the content decides
    path.write_bytes(content)
    check_photo(folder, path)


def png_chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


@pytest.mark.parametrize(("suite", "count"), [("exif", 8), ("jpeg", 19), ("pngsuite", 161)])
def test_published_suites(tmp_path, suite, count):
    paths = sorted(data_file(f"formats/{suite}").iterdir())
    assert len(paths) == count
    for path in paths:
        check_photo(tmp_path, path)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("JPEG", mode) for mode in ["L", "RGB", "CMYK"]]
    + [("PNG", mode) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]],
)
def test_modes(tmp_path, kind, mode):
    check_content(tmp_path, encode(kind, mode, progressive=mode == "RGB"))


def test_ycck(tmp_path):
    content = bytearray(encode("JPEG", "CMYK"))
    content[content.index(b"Adobe") + 11] = 2  # the marker's colour transform
    check_content(tmp_path, content)


@pytest.mark.parametrize(("kind", "mode"), [("JPEG", "RGB"), ("PNG", "L")])
@pytest.mark.parametrize("orientation", range(10))
def test_orientation(tmp_path, kind, mode, orientation):
    check_content(tmp_path, encode(kind, mode, exif=exif(orientation)))


def test_png_orientation_after_the_pixels(tmp_path):
    content = encode("PNG")
    check_content(tmp_path, content[:-12] + png_chunk(b"eXIf", exif(6)[6:]) + content[-12:])


def test_jpeg_with_other_markers_first_and_a_video_after(tmp_path):
    content = encode("JPEG", exif=exif(8))
    check_content(tmp_path, content[:2] + b"\xff\xe1\0\x06XMP\0" + content[2:] + b"ftypmp42" * 99)


@pytest.mark.parametrize(("kind", "progressive"), [("JPEG", False), ("JPEG", True), ("PNG", False)])
def test_cut_files_are_errors(tmp_path, kind, progressive):
    content = encode(kind, progressive=progressive)
    for length in [1, 9, 30, len(content) // 2, len(content) - 20, len(content) - 1]:
        assert "cut short" in refusal(tmp_path, content[:length])


def test_missing_pixels_are_not_made_up(tmp_path):
    assert "premature end" in refusal(tmp_path, encode("JPEG")[:-100] + b"\xff\xd9")
    content = bytearray(encode("PNG"))
    content[100] ^= 1
    assert "cannot be decoded as PNG" in refusal(tmp_path, content)


def test_pixel_limit(tmp_path):
    png = encode("PNG")
    header = png_chunk(b"IHDR", struct.pack(">II", 2**31 - 1, 9) + png[24:29])
    assert "limit is 268435456 pixels" in refusal(tmp_path, png[:8] + header + png[33:])
    jpeg = bytearray(encode("JPEG"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 16384, 16385)
    assert "16385x16384; the limit" in refusal(tmp_path, jpeg)


def test_other_files(tmp_path):
    assert "not a JPEG, PNG, BMP, PNM or .npy" in refusal(tmp_path, encode("GIF"))
    assert "empty" in refusal(tmp_path, b"")
