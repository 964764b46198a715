import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_group_has_a_possessive_quantifier():
    """Python 3.11.2, which Debian 12 ships, matches them wrongly. An atomic group does the same job."""
    files = [file for name in ("kgraph_platform", "flink_jobs") for file in (ROOT / name).rglob("*.py")]
    assert files
    assert [file.name for file in files if re.search(r"\)[?*+]\+", file.read_text(encoding="utf-8"))] == []
