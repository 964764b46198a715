"""`make wheels`: pip downloads the base install for each Python and platform, and may build nothing."""

import sys

import pytest

from tests.installation.platforms import PLATFORMS, everywhere, resolve, run


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("wheels")


@everywhere
@pytest.mark.parametrize("pins", [("-c", "constraints.txt"), ()], ids=["pinned", "newest"])
def test_pip_finds_a_wheel_of_each_dependency(tmp_path, downloads, python, platform, pins):
    # pip would choose the newest version even if it had no wheel, so uv is not told to prefer wheels.
    (tmp_path / "requirements.txt").write_text(resolve(python, platform, *pins))
    run(
        *(sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--no-deps", "--dest", downloads),
        *("--python-version", python, *(f"--platform={tag}" for tag in PLATFORMS[platform])),
        *("-r", tmp_path / "requirements.txt"),
    )
