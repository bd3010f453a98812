"""Installing packages with pip, offline and into a folder that only the tests look in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A folder in which the example is installed. Its source is gone."""
    folder = tmp_path_factory.mktemp("plugin")
    # pip builds in the source's folder, which must not be the repository's.
    litter = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    source = shutil.copytree(EXAMPLE, folder / "source", ignore=litter)
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", folder / "site", source], check=True)
    shutil.rmtree(source)
    return os.fspath(folder / "site")
