import gzip

import pytest

from kgraph_platform.errors import KgraphError
from kgraph_platform.traces.files import streams
from kgraph_platform.traces.files.streams import zstd
from tests.support.spans import call, request
from tests.traces.samples import Read, tar, zip_archive

CLIENT, SERVER = map(request, call("web", "api"))
FILES = {"./day/1": CLIENT, "../2.gz": gzip.compress(SERVER), "notes.md": b"# Notes", ".git/3": SERVER}
ARCHIVES = {
    "tar": tar(FILES),
    "tar and gzip": gzip.compress(tar(FILES)),
    "tar and zstd": zstd.compress(tar(FILES)),
    "zip": zip_archive(FILES),
    "zip and gzip": gzip.compress(zip_archive(FILES)),
    "nested": tar({"inner.zip": zip_archive(FILES)}),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_is_read_like_a_folder(tmp_path, name):
    read = Read(tmp_path, ARCHIVES[name])
    assert (read.calls, read.inputs.files_read) == ({"web -> api"}, 2)
    assert [skipped.rpartition("/")[2] for skipped in read.inputs.skipped] == ["notes.md"]
    assert [path.name for path in tmp_path.iterdir()] == ["0"]


REFUSED = {
    "a damaged member": (zip_archive({"day/1": CLIENT[:-9]}), "0: day/1: the request"),
    "a tar cut in a member": (tar(FILES)[:530], "day/1: cannot unpack"),
    "a tar cut between members": (tar(FILES)[:1024], "cut short at byte 1,024"),
    "a damaged header": (tar(FILES).replace(b"2.gz", b"3.gz"), "damaged or cut short at byte 1,024"),
    "two tars in a row": (tar(FILES) * 2, "more after the archive's end"),
    "a zip cut short": (zip_archive(FILES)[:-30], "damaged or cut short"),
    "no traces": (zip_archive({"notes.md": b"# Notes"}), "an archive without traces"),
    "deep nesting": (
        tar({"a": tar({"b": zip_archive({"c": tar(FILES)})})}),
        "a: b: c: archives may be nested",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_archive_fails_with_the_place(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(KgraphError, match=message):
        Read(tmp_path, content)


def test_the_expansion_of_all_layers_counts_together(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_ALWAYS_ALLOWED_BYTES", 1 << 20)
    member = gzip.compress(b'{"resourceSpans": []}' + b" " * 200_000)
    with pytest.raises(KgraphError, match="expands to more than"):
        Read(tmp_path, gzip.compress(tar({str(number): member for number in range(20)})))
