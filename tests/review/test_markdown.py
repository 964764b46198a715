"""The comment for a pull request."""

import re

import pytest
from markdown_it import MarkdownIt

from kgraph_platform.review.markdown import MAX_BYTES, markdown
from tests.support.git import compose

HOSTILE = ["@acme/team", "`a` ``b`` **c**", "<img src=x> [a](b) #12", 'x"] --> y\n```\n# z', "\u202e"]


def review_of(names):
    placed = {"file": names[0], "line": None, "places": names}
    common = {"holds_in": names, "held_in": None, "was": None, **placed}
    row = {"observed": False, "basis": "address", "relationships": [], "to_kind": "service", **common}
    rows = [row | {"from": name, "to": name + "!", "seen_in_traces": True} for name in names]
    service = {"change": "removed", "kind": "service", "hurt": [{"name": names[0]}], **common}
    lost = {"still_in": names, "seen_in_traces": None, "callers": names, **placed}
    return {
        "base": {"name": names[0], "commit": "a" * 40},
        "head": {"name": "the working tree", "commit": None},
        "added": rows,
        "removed": rows,
        "changed": [],
        "services": [service | {"name": name, "owners": names} for name in names],
        "owners": [{"change": "added", "name": name, "team": name, **placed} for name in names],
        "operations": [lost | {"contract": name, "operation": name} for name in names],
        "blind_spots": [{"service": name, "name": name, "gap": "secret", "places": names} for name in names],
        "unconfirmed": [
            {"change": "added", "subject": "owner", "name": name, "value": name, **placed} for name in names
        ],
        "unread": [{"file": name, "side": "head", "reason": name} for name in names],
        "notes": names,
    }


def test_names_stay_text():
    blocks = MarkdownIt().parse(markdown(review_of(HOSTILE)))
    inline = [token for block in blocks for token in block.children or ()]

    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not re.search("[@#<`\u202e]", "".join(token.content for token in inline if token.type == "text"))
    assert set(HOSTILE[:3]) <= {token.content for token in inline if token.type == "code_inline"}
    (diagram,) = (block.content for block in blocks if block.type == "fence")
    labels = re.findall(r'(?m)^  n\d+\["(?:[\w ./-]|#\d+;)*"\]$', diagram)
    assert len(labels) == 2 * len(HOSTILE) == diagram.count("[")


@pytest.mark.parametrize(("length", "count"), [(60, "more"), (300, "in all")])
def test_a_large_change_fits_a_comment_and_says_what_is_left_out(length, count):
    text = markdown(review_of([f"{'注' * length}{number}" for number in range(100)]))

    assert len(text.encode()) <= MAX_BYTES
    assert "The diagram has 15 of the 200 dependencies." in text
    assert text.count(f"{count}, which `kgraph diff` lists") == text.count("####") == 8


@pytest.mark.slow
def test_the_command_prints_it(kgraph, git):
    git.commit({"compose.yaml": compose(web=[], cart=[])})
    git.write({"compose.yaml": compose(web=["cart"], cart=[])})

    text = kgraph("diff", "HEAD", "--format", "markdown", "--check", exit_code=3).stdout

    assert "- **added** `web` → `cart` at `compose.yaml:2`" in text
    assert '```mermaid\nflowchart LR\n  n0["web"]\n  n1["cart"]\n  n0 ==>|added| n1\n' in text
