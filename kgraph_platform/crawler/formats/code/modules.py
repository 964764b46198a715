"""The library that an import names."""

import re
import sys
from itertools import takewhile

from kgraph_platform.regexes import regex

_NODE_MODULES = regex(
    "assert|buffer|child_process|cluster|crypto|dns|events|fs|http|http2|https|net|os|path|process|querystring"
    "|readline|stream|timers|tls|url|util|worker_threads|zlib"
)
_RUBY_MODULES = regex(
    "base64|benchmark|bundler|cgi|csv|date|digest|erb|fileutils|forwardable|io|ipaddr|json|logger|net|open3"
    "|open-uri|openssl|optparse|ostruct|pathname|pp|rubygems|securerandom|set|singleton|socket|stringio"
    "|tempfile|time|timeout|tmpdir|uri|yaml|zlib"
)


def module_of(language: str, name: str) -> str:
    """Empty for the standard library, and for a path within the project."""
    if language == "python":
        return "" if name.partition(".")[0] in sys.stdlib_module_names else name
    if language == "go":
        return name if re.match(r"\w[\w-]*\.", name) else ""
    if language in ("java", "kotlin"):
        package = ".".join(takewhile(lambda part: not part[:1].isupper(), name.split(".")))
        return "" if name.startswith(("java.", "kotlin.")) else package
    if language == "csharp":
        return "" if name.partition(".")[0] == "System" else name.partition("<")[0]
    if language == "php":
        parts = name.lstrip("\\").split("\\")
        return "" if parts[0] == "App" else "\\".join(parts[:-1][:2])
    first = re.match(r"(@[\w.-]+/)?\w[\w.-]*(?=/|::|$)", name)
    if not first:
        return ""
    if language == "rust":
        return "" if first[0] in ("std", "core", "alloc", "crate", "self", "super") else first[0]
    return "" if (_RUBY_MODULES if language == "ruby" else _NODE_MODULES).fullmatch(first[0]) else first[0]
