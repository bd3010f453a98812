"""What all suites share: a private cache, the `cuda` marker and the `device` fixture."""

import os
from functools import cache

import pytest

from gpuopt.tools.lit_config import search_path


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Keeps the user's cache and device out of the tests, and puts the commands on the path."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUOPT_CACHE_DIR", os.fspath(tmp_path_factory.mktemp("cache")))
        patch.setenv("PATH", search_path())
        patch.delenv("GPUOPT_DEVICE", raising=False)
        yield


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


def pytest_collection_modifyitems(config, items):
    on_gpu = {item for item in items if item.get_closest_marker("cuda")}
    if on_gpu and not _has_gpu():
        config.hook.pytest_deselected(items=list(on_gpu))
        items[:] = [item for item in items if item not in on_gpu]


@cache
def _has_gpu():
    from gpuopt.runtime.devices import list_devices

    return any(device.kind == "cuda" for device in list_devices())
