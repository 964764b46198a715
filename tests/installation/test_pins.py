"""The pins suit each Python and platform."""

import pytest

from tests.installation.platforms import PYTHONS, ROOT, everywhere, resolve

pytestmark = pytest.mark.slow

PINNED = ("-c", "constraints.txt")


def pins():
    return {line.partition(" ;")[0] for line in (ROOT / "constraints.txt").read_text().splitlines()}


@everywhere
def test_the_base_install_is_pinned_to_versions_with_wheels(python, platform):
    assert set(resolve(python, platform, *PINNED, "--only-binary=:all:").split()) <= pins()


@pytest.mark.parametrize("python", PYTHONS)
def test_every_extra_is_pinned(python):
    assert set(resolve(python, "x86_64-manylinux_2_34", *PINNED, "--all-extras").split()) <= pins()


def test_the_image_compiles_no_more_on_arm64_than_its_dockerfile_expects():
    # All but Flink are Python alone, or work without their optional C code.
    from_source = ("apache-flink", "crcmod", "dill", "docopt", "hdfs")
    options = ("--extra=all", "--only-binary=:all:", *(f"--no-binary={name}" for name in from_source))
    assert "apache-flink==" in resolve("3.11", "aarch64-manylinux_2_36", *PINNED, *options)
