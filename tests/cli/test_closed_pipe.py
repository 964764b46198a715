"""A reader that leaves early, as `head` does, ends a command quietly."""

import os
import subprocess

import pytest

from tests.support.spans import call, ingest


@pytest.mark.slow
@pytest.mark.parametrize("format_name", ["jsonl", "jsonld"])
def test_an_export_ends_without_a_traceback(kgraph, format_name):
    ingest(kgraph, *(span for number in range(100) for span in call("web", f"api-{number}")))
    read_end, write_end = os.pipe()
    os.close(read_end)
    with kgraph.spawn("export", "--format", format_name, stdout=write_end, stderr=subprocess.PIPE) as export:
        os.close(write_end)
        assert export.stderr.read() == b""
