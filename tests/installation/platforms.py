"""Where the base install comes from wheels alone."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
_GLIBC_MINORS = range(5, 35)


def _linux_tags(machine):
    return [f"manylinux_2_{minor}_{machine}" for minor in _GLIBC_MINORS] + [f"manylinux2014_{machine}"]


# uv's name for each platform, and the tags that pip takes there: glibc 2.34 and macOS 13.
PLATFORMS = {
    "x86_64-manylinux_2_34": _linux_tags("x86_64"),
    "aarch64-manylinux_2_34": _linux_tags("aarch64"),
    "x86_64-apple-darwin": ["macosx_13_0_x86_64"],
    "aarch64-apple-darwin": ["macosx_13_0_arm64"],
}

everywhere = pytest.mark.parametrize(("python", "platform"), list(product(PYTHONS, PLATFORMS)))


def run(*command, cwd=None, exit_code=0, **options):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, **options)
    assert done.returncode == exit_code, done.stderr
    return done


def resolve(python, platform, *options):
    """What kgraph needs there. pip cannot tell, since it evaluates markers for the running machine."""
    return run(
        *(sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--no-header", "--no-annotate"),
        *("--python-version", python, "--python-platform", platform, "--python", sys.executable, *options),
        cwd=ROOT,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"},
    ).stdout
