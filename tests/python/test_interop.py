"""From a camera's texture to a mask texture. The C tests in tests/interop cover each binding."""

from collections import Counter

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from PIL import Image

from harness import BINARY, RUN_ALL, data_file
from test_field_cases import PLAIN_ES30, output_of
from tflite_harness import litert

LAUNCHES = {"glDispatchCompute", "glDrawArrays"}


def litert_mask(model, photo):
    channels = Image.open(photo).convert("RGB").split()
    resized = [each.convert("F").resize((256, 256), Image.Resampling.BILINEAR) for each in channels]
    pixels = np.stack(resized, axis=2)[None] / np.float32(255)
    [mask], _ = litert(model, [pixels], OpResolverType.AUTO)  # its delegate has the custom operator
    return mask[0, :, :, 0]


@pytest.mark.skipif(not RUN_ALL, reason="1080p on a software renderer")
@pytest.mark.parametrize("device", ["gles"])
def test_the_benchmark_checks_each_way(device):
    files = data_file("models/selfie_segmentation.tflite"), data_file("images/grace_hopper.jpg")
    assert output_of("bench_interop", *files, "1", device).count("largest error") == 6


@pytest.mark.slow
@pytest.mark.parametrize("device", ["gles", "gles-fragment"])
def test_a_camera_texture_is_segmented_without_a_read(device, tmp_path):
    model, photo = data_file("models/selfie_segmentation.tflite"), tmp_path / "photo.png"
    Image.open(data_file("images/grace_hopper.jpg")).save(photo)

    def calls(frames):
        log = tmp_path / f"{frames}.log"
        text = output_of(
            "segment_camera",
            *[model, photo, tmp_path / "mask.png", str(frames)],
            OCELLUS_EGL_LIBRARY=str(BINARY.parent / "libsharing_driver.so"),
            SHARING_DRIVER_LOG=str(log),
            OCELLUS_CACHE_DIR=str(tmp_path / "cache"),
            **(PLAIN_ES30 if device == "gles-fragment" else {}),
        )
        assert f"on {device} (" in text
        assert "with 0 steps on the CPU" in text
        return Counter(log.read_text().split())

    calls(1)  # the first plan is checked in full
    planning, running = calls(0), calls(3)
    # Planning reads results to check them, which shows that reads are counted.
    assert planning["glReadPixels"] + planning["glMapBufferRange"] > 0
    assert set(running - planning) <= LAUNCHES
    assert (running - planning).total() > 3 * 50

    expected = litert_mask(model, photo)
    assert 0.3 < expected.mean() < 0.7
    mask = np.asarray(Image.open(tmp_path / "mask.png"))[:, :, 0] / 255
    np.testing.assert_allclose(mask, expected, rtol=0, atol=0.5 / 255 + 1e-3)
