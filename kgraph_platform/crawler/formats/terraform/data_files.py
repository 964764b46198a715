"""Which files `file`, `templatefile` and `fileset` may read, from the paths that a module's text holds."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import translate
from itertools import islice

from kgraph_platform.crawler.formats import decoded, is_vendored, key_from
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.regexes import regex

TEXT_ENDINGS = (".json", ".yaml", ".yml", ".tpl", ".tftpl", ".tmpl", ".template", ".txt", ".env")
"""A path that is not spelled out whole may lead to a file with one of these."""
READS_FILES = regex(r'\b(?:template)?file(?:set|exists|base64)?\s*\(|"local_file"')

_MAX_FILES = 1000
_MAX_FILE_SIZE = 2**20
_MAX_PATTERNS = 200
_FOLDER = regex(r'\$\{\s*path\.\w+\s*\}|(?<=")%[sv](?=/)')
_INTERPOLATION = regex(r"\$\{[^{}\n]{0,200}\}|%[sv]|\{[\w,]{1,99}\}")
_PATH = regex(r'(?<=")[\w./*@ -]{1,255}(?=")')
_NEVER_READ = regex(r"(?i)\.tfstate\b|[.-]lock\.\w+$")


def paths_in(text: str) -> set[str]:
    """The quoted texts that may be paths, with `*` for what is interpolated."""
    text = _FOLDER.sub(".", text)
    # A path may itself stand within an interpolation, as in `"${file("a.json")}"`.
    paths = [*_PATH.findall(_INTERPOLATION.sub("*", text)), *_PATH.findall(text)]
    return {
        path
        for path in paths
        if "*" not in path or path.startswith(("./", "../")) or path.lower().endswith(TEXT_ENDINGS)
    }


def data_files(paths: Iterable[tuple[str, str]], keys: Sequence[str], tree: Tree) -> list[str]:
    """Each path comes with a folder that it may start from. `keys` are those that may be read, in order."""

    def is_text(key: str) -> bool:
        if _NEVER_READ.search(key):
            return False
        return len(data := tree.read(key)) <= _MAX_FILE_SIZE and "\0" not in decoded(data)

    named = _named({key for start, path in paths if (key := key_from(start, path))}, keys)
    return list(islice(filter(is_text, dict.fromkeys(named)), _MAX_FILES))


def _named(paths: set[str], keys: Sequence[str]) -> Iterator[str]:
    """The more a path spells out, the earlier its files come."""
    yield from (path for path in sorted(paths) if bisect_left(keys, path) < bisect_right(keys, path))
    # What is interpolated before a slash may be any folder, or none.
    patterns = {re.sub(r"\*+/?", "*", path) for path in paths if "*" in path}
    for pattern in sorted(patterns, key=lambda one: (-one.index("*"), one))[:_MAX_PATTERNS]:
        start, matches = pattern.partition("*")[0], re.compile(translate(pattern)).match
        for key in keys[bisect_left(keys, start) : bisect_left(keys, f"{start}\U0010ffff")]:
            if key.lower().endswith(TEXT_ENDINGS) and matches(key) and not is_vendored(key):
                yield key
