import pytest

import networks
import style_network
from harness import RUN_ALL, check, random


@pytest.mark.slow
def test_agrees_with_onnx_runtime(device):
    """CI takes a narrow, shallow one, to spare its software drivers."""
    sizes = {} if RUN_ALL else {"width": 6, "blocks": 1}
    check(
        style_network.build(**sizes),
        {"input": random(*networks.INPUT_SHAPE, low=0, high=255)},
        device,
    )
