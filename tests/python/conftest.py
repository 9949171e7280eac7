import os
import random
import zlib

import pytest

pytest.register_assert_rewrite("harness", "fault_harness")

import harness  # noqa: E402


def pytest_configure():
    if unknown := set(chosen_devices()) - set(harness.DEVICES):
        raise pytest.UsageError(
            f"OCELLUS_TEST_DEVICES names {sorted(unknown)}; the devices are {harness.DEVICES}"
        )


def chosen_devices():
    """All of harness.DEVICES, or those in OCELLUS_TEST_DEVICES, with commas between them."""
    return os.environ.get("OCELLUS_TEST_DEVICES", "").replace(",", " ").split() or harness.DEVICES


def is_left_to_full_runs(item, device):
    # On one CPU thread whole networks take too long for CI.
    if device == "openacc":
        return bool(item.get_closest_marker("slow"))
    if device not in harness.DRIVERS or not item.get_closest_marker("sliced"):
        return False
    case = item.name.replace(device, "")
    return device not in random.Random(case).sample(harness.DRIVERS, 2)


def pytest_collection_modifyitems(config, items):
    """Drops the tests whose `device` parameter is one that was not chosen."""
    unwanted = [name for name in harness.DEVICES if name not in chosen_devices()]
    kept, dropped = [], []
    for item in items:
        device = item.callspec.params.get("device") if hasattr(item, "callspec") else None
        waits = not harness.RUN_ALL and is_left_to_full_runs(item, device)
        (dropped if device in unwanted or waits else kept).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@pytest.fixture(params=harness.DEVICES)
def device(request):
    """Each device in turn; a missing one fails. Parametrise `device` to name particular ones."""
    return request.param


@pytest.fixture(autouse=True)
def _isolate(request, monkeypatch):
    """A test's random values depend on its name alone, and with no cache every plan is checked."""
    harness.seed(zlib.crc32(request.node.name.encode()))
    monkeypatch.setenv("OCELLUS_CACHE_DIR", "")
