import tempfile
from pathlib import Path

import pytest

import gpuopt
from gpuopt import plugin_files, registry


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path, monkeypatch):
    """Neither reproducers, nor the passes of loaded files."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(plugin_files, "_loaded", {})
    yield
    registry.multiverse.cache_clear()


@pytest.fixture
def faulty():
    """The path of the faulty passes, which this process has loaded."""
    path = Path(__file__).with_name("faulty_passes.py")
    gpuopt.load_plugin(path)
    return path


@pytest.fixture
def triple(tmp_path):
    (path := tmp_path / "triple.hywar").write_text("let xs :: [Int] in map (* 3) xs\n")
    return path
