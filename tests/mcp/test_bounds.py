"""Whatever is cut is reported, and can be had."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgraph_platform.errors import KgraphError
from kgraph_platform.mcp.bounds import MAX_BYTES, as_text, excerpt, fits, shortened

TEXTS = st.builds(str.__mul__, st.sampled_from(["a", "é", "\x1b", "😀"]), st.sampled_from([0, 3, 600, 9_000]))
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(),
    lambda inner: (
        st.builds(list.__mul__, st.lists(inner, max_size=3), st.sampled_from([1, 8]))
        | st.dictionaries(st.sampled_from(["a", "b/c", "~1", "0", ""]), inner)
    ),
    max_leaves=4,
)


def put_together(whole, limit, part="", offset=0):
    """As a client would, by following each `next`."""
    found = excerpt(whole, part, offset, limit, fits)
    assert len(as_text(found.value).encode()) <= MAX_BYTES
    root = {"": found.value}
    # The innermost come first, while their indexes are still those of this page.
    for cut in reversed([cut for cut in found.cuts if cut["next"]]):
        holder, key = root, ""
        for depth, step in enumerate(cut["part"].removeprefix(part).split("/")[1:]):
            holder = holder[key]
            is_list = isinstance(holder, list)
            key = int(step) - offset * (depth == 0) if is_list else step.replace("~1", "/").replace("~0", "~")
        shown, rest = holder[key], put_together(whole, limit, **cut["next"])
        holder[key] = shown | rest if isinstance(shown, dict) else shown[: cut["shown"]] + rest
    return root[""]


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(VALUES, max_size=4), st.sampled_from([2, 100]))
def test_the_pages_make_up_the_whole(whole, limit):
    assert put_together(whole, limit) == whole


def test_a_mapping_with_many_keys_comes_in_pages():
    whole = {"name": "api", "attributes": {f"label/{number}": "x" * 300 for number in range(120)}}
    (cut,) = excerpt(whole, "", 0, 100, fits).cuts

    assert (cut["part"], cut["shown"], cut["total"]) == ("/attributes", 50, 120)
    assert put_together(whole, 100) == whole


def test_a_long_list_in_one_row_does_not_push_out_the_other_rows():
    whole = [{"hosts": ["shop.example"] * 5_000}, *[{"hosts": []}] * 50]
    found = excerpt(whole, "", 0, 100, fits)

    assert len(found.value) == 51
    assert [cut["next"] for cut in found.cuts] == [{"part": "/0/hosts", "offset": 20}]


def test_an_offset_past_the_end_is_not_taken_for_an_empty_answer():
    assert excerpt([1, 2], "", 9, 100, fits).cuts == [
        {"part": "", "total": 2, "offset": 2, "shown": 0, "next": None}
    ]


@pytest.mark.parametrize("part", ["rows", "/other", "/rows/5", "/rows/x", "/rows/0", "/rows/0/0"])
def test_a_part_that_is_not_there_is_an_error(part):
    with pytest.raises(KgraphError, match="no list or text"):
        excerpt({"rows": [1]}, part, 0, 100, fits)


def test_an_offset_needs_a_part_where_there_are_several_lists():
    with pytest.raises(KgraphError, match="several lists"):
        excerpt({"rows": [1]}, "", 1, 100, fits)


def test_what_cannot_be_cut_is_refused():
    with pytest.raises(KgraphError, match="small enough"):
        excerpt({"k" * MAX_BYTES: 1}, "", 0, 100, fits)


def test_a_note_is_shortened_by_its_bytes():
    assert shortened("short", 100) == "short"
    start, _, rest = shortened("😀" * 1_000, 100).partition("… ")
    assert 80 <= len(start.encode()) <= 100
    assert rest == f"({1_000 - len(start)} more characters)"
