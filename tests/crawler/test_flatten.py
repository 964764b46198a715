from textwrap import dedent

import pytest

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common.flatten import flatten, load_toml
from kgraph_platform.crawler.formats.common.located_yaml import load_all

YAML = """\
cache:
  servers:
    - host: near
      port: 6379
    - {host: far}
  enabled: true
  unset: null
"""
JSON = """\
{"cache": {
  "servers": [
    {"host": "near",
     "port": 6379},
    {"host": "far"}],
  "enabled": true, "unset": null}}
"""
TOML = """\
# Where sessions are kept.
[[cache.servers]]
host = "near"
port = 6379
[[ cache . "servers" ]]  # the spare
host = 'far'
[cache]
enabled = true
"""


@pytest.mark.parametrize(
    ("data", "lines"),
    [(load_all(YAML)[0], (3, 4, 5, 6)), (load_all(JSON)[0], (3, 4, 5, 6)), (load_toml(TOML), (3, 4, 6, 8))],
    ids=["yaml", "json", "toml"],
)
def test_each_syntax_gives_the_same_keys_and_values(data, lines):
    keys = ("cache.servers[0].host", "cache.servers[0].port", "cache.servers[1].host", "cache.enabled")
    assert list(flatten(data)) == list(zip(keys, ("near", "6379", "far", "true"), lines, strict=True))


def test_toml_lines_survive_long_texts_inline_tables_and_nested_arrays():
    text = dedent('''\
        notice = """
        [db]
        host = "quoted"
        """
        queue = {host = "mq", ports = [
          5672,
        ]}
        [db]
        host = "real"
        [[shop]]
        [[shop]]
        [shop.till]
        peer.host = "bank"
    ''')
    assert list(flatten(load_toml(text)))[1:] == [
        ("queue.host", "mq", 5),
        ("queue.ports[0]", "5672", 5),
        ("db.host", "real", 9),
        ("shop[1].till.peer.host", "bank", 13),
    ]


def test_faulty_toml_is_named_by_its_line_and_not_quoted():
    with pytest.raises(ParseError, match=r"^line 2: not valid TOML$"):
        load_toml("a = 1\npassword = hunter2\n")
