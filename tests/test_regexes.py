import gc
import re
from importlib import import_module
from pkgutil import walk_packages

import pytest

from kgraph_platform import crawler
from kgraph_platform.regexes import regex


def test_a_pattern_keeps_its_flags():
    assert regex("a(b)", re.IGNORECASE).findall("AB ab") == ["B", "b"]


def test_a_pattern_is_compiled_only_when_it_is_used():
    faulty = regex("(")
    assert faulty.pattern == "("
    with pytest.raises(re.error):
        faulty.match("")


@pytest.mark.slow
def test_every_pattern_of_the_crawler_compiles():
    for module in walk_packages(crawler.__path__, f"{crawler.__name__}."):
        import_module(module.name)
    kind = type(regex(""))
    patterns = [each for each in gc.get_objects() if type(each) is kind and each.pattern != "("]
    assert len([each.groups for each in patterns]) > 100
