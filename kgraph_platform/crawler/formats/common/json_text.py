"""JSON whose texts can be stored."""

import json
from typing import Any

from kgraph_platform.regexes import regex

_SURROGATES = regex(r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w")


def json_loaded(text: str) -> Any:
    """Half of a surrogate pair could not be stored, so it is replaced."""
    return json.loads(_SURROGATES.sub(lambda found: found[1] or "\\ufffd", text))
