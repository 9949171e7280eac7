"""The files that `ocellus image` reads and writes."""

import resource
import struct
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from harness import BINARY, ocellus
from vision_harness import assert_within, check_image, noise


def copy(source, target, status=0):
    return ocellus("image", "turn", source, target, "--device", "reference", status=status).stderr


def in_other_order(x):
    return x if x.ndim == 2 else x[..., [2, 1, 0, 3][: x.shape[2]]]


@pytest.mark.parametrize(
    ("ending", "channels", "depth"),
    [
        *(("png", count, depth) for count in (1, 3, 4) for depth in (np.uint8, np.uint16)),
        *(("pnm", count, depth) for count in (1, 3) for depth in (np.uint8, np.uint16)),
        ("bmp", 3, np.uint8),
        ("bmp", 4, np.uint8),
    ],
)
def test_depth_and_alpha_are_kept(tmp_path, ending, channels, depth):
    x = noise(37, 11, channels, depth)
    source, target = tmp_path / f"in.{ending}", tmp_path / f"out.{ending}"
    cv2.imwrite(str(source), in_other_order(x))
    check_image("turn", source, "reference", expected=x)
    copy(source, target)
    assert_within(in_other_order(cv2.imread(str(target), cv2.IMREAD_UNCHANGED)), x)


@pytest.mark.parametrize(("mode", "read_as"), [("L", "L"), ("1", "L"), ("P", "RGB")])
def test_bmp_with_a_palette(tmp_path, mode, read_as):
    picture = Image.fromarray(noise(13, 5, 3)).convert(mode)
    picture.save(tmp_path / "in.bmp")
    expected = np.asarray(picture.convert(read_as))
    check_image("turn", tmp_path / "in.bmp", "reference", expected=expected)


def test_bmp_stored_from_the_top(tmp_path):
    x = noise(5, 4, 3)
    path = tmp_path / "in.bmp"
    Image.fromarray(x).save(path)
    data = path.read_bytes()
    path.write_bytes(data[:22] + struct.pack("<i", -4) + data[26:])
    check_image("turn", path, "reference", expected=x[::-1])


@pytest.mark.parametrize(
    ("bits", "header", "colours", "masks", "gap"),
    [
        *((bits, 12, 2**bits, [], 0) for bits in (1, 4, 8)),  # OS/2
        (8, 40, 16, [], 0),  # most pixels lie past the palette
        (8, 40, 256, [], 7),
        (24, 40, 16, [], 0),
        (24, 124, 0, [], 7),
        (16, 40, 0, [], 0),
        (16, 40, 0, [0xF800, 0x7E0, 0x1F], 0),
        (16, 56, 0, [0xF800, 0x7E0, 0x1F, 0], 0),
        (32, 56, 0, [0xFF000000, 0xFF0000, 0xFF00, 0], 0),
    ],
)
def test_each_layout_of_a_bmp(tmp_path, bits, header, colours, masks, gap):
    width, height = 13, 5
    if header == 12:
        front = struct.pack("<I4H", 12, width, height, 1, bits)
    else:
        fields = [header, width, height, 1, bits, 3 if masks else 0, 0, 0, 0, colours, 0, *masks]
        front = struct.pack(f"<3I2H{6 + len(masks)}I", *fields).ljust(header, b"\0")
    front += noise(3 if header == 12 else 4, colours).tobytes() + bytes(gap)
    rows = noise((width * bits + 31) // 32 * 4, height).tobytes()
    path = tmp_path / "in.bmp"
    path.write_bytes(b"BM" + struct.pack("<3I", 0, 0, 14 + len(front)) + front + rows)
    check_image("turn", path, "reference", expected=np.asarray(Image.open(path).convert("RGB")))


@pytest.mark.parametrize("header", [b"P5 8 4 100\n", b"P5 8 4 1023\n", b"P5 8 4 255# last\n\n"])
def test_pnm_has_pillows_levels(tmp_path, header):
    is_wide = b"1023" in header
    levels = np.arange(32).astype(">u2") * 33 if is_wide else np.arange(32, dtype=np.uint8) * 3
    path = tmp_path / "in.pgm"
    path.write_bytes(header + levels.tobytes())
    expected = np.asarray(Image.open(path)).astype(np.uint16 if is_wide else np.uint8)
    check_image("turn", path, "reference", expected=expected)


@pytest.mark.parametrize("exists", [True, False])
def test_links_are_written_through(tmp_path, exists):
    x = noise(5, 4, 3)
    np.save(tmp_path / "in.npy", x)
    if exists:
        (tmp_path / "shown.npy").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/between").symlink_to("../shown.npy")
    (tmp_path / "link.npy").symlink_to(tmp_path / "folder/between")
    copy(tmp_path / "in.npy", tmp_path / "link.npy")
    assert (tmp_path / "link.npy").is_symlink()
    assert_within(np.load(tmp_path / "shown.npy"), x)


@pytest.mark.parametrize("ending", ["png", "jpg", "bmp", "ppm"])
def test_a_write_that_fails_says_why_and_leaves_nothing(tmp_path, ending):
    np.save(tmp_path / "in.npy", noise(200, 200, 3))
    command = [BINARY, "image", "turn", "in.npy", f"out.{ending}", "--device", "reference"]
    finished = subprocess.run(
        command,
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        check=False,
    )
    assert (finished.returncode, b"File too large" in finished.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


def test_pnm_as_text_with_comments_and_few_levels(tmp_path):
    (tmp_path / "in.pgm").write_bytes(b"P2\r\n# made by hand\r\n3 1# size\r\n15\r\n0 5\r\n15")
    expected = np.array([[0, 85, 255]], np.uint8)
    check_image("turn", tmp_path / "in.pgm", "reference", expected=expected)


@pytest.mark.parametrize("ending", ["bmp", "ppm"])
def test_a_cut_file_is_refused(tmp_path, ending):
    path = tmp_path / f"in.{ending}"
    Image.fromarray(noise(40, 30, 3)).save(path)
    data = path.read_bytes()
    for length in [2, 9, 40, 60, len(data) // 2, len(data) - 1]:
        path.write_bytes(data[:length])
        assert "cut short" in copy(path, tmp_path / "out.png", 2)


@pytest.mark.parametrize(
    "header",
    [b"P6 60000 60000 255\n", b"BM" + struct.pack("<4I2i2H", 0, 0, 54, 40, 60000, 60000, 1, 24)],
)
def test_a_huge_size_is_refused_from_the_header(tmp_path, header):
    (tmp_path / "in").write_bytes(header)
    assert "60000x60000; the limit" in copy(tmp_path / "in", tmp_path / "out.png", 2)


@pytest.mark.parametrize(
    ("array", "name", "message"),
    [
        (np.zeros((2, 2), np.uint16), "out.jpg", "16 bits need"),
        (np.zeros((2, 2), np.float32), "out.png", "a .npy file can"),
        (np.zeros((2, 2), np.float64), "out.npy", "uint8, uint16 or float32"),
        (np.zeros((3, 8, 8), np.uint8), "out.npy", "1 to 4 channels"),
        (np.zeros((0, 2), np.uint8), "out.npy", "cannot be 2x0"),
        (np.zeros((2, 2), np.uint8), "out.gif", "must end in"),
        (np.zeros((2, 2), np.uint8), "in.npy", "would overwrite the input"),
    ],
)
def test_what_a_file_cannot_hold_is_refused(tmp_path, array, name, message):
    np.save(tmp_path / "in.npy", array)
    assert message in copy(tmp_path / "in.npy", tmp_path / name, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]
