"""Escapes text from spans and files, so that it cannot control a terminal or reorder the text around it."""

import re

# These are control characters, line separators, direction marks, surrogates and non-characters.
_UNSAFE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ud800-\udfff\ufeff\ufffe\uffff"
_IN_TEXT = re.compile(f"[\x00-\x09\x0b-\x1f{_UNSAFE}]")
_IN_JSON = re.compile(f"[{_UNSAFE}]")


def printable(text: str) -> str:
    """Show each unsafe character by its code, such as `\\x1b`. Line breaks stay."""
    return _IN_TEXT.sub(lambda unsafe: ascii(unsafe[0])[1:-1], text)


def one_line(value: object) -> str:
    return printable(str(value)).replace("\n", "\\n")


def printable_json(document: str) -> str:
    """Escape the unsafe characters without changing the JSON value."""
    return _IN_JSON.sub(lambda unsafe: f"\\u{ord(unsafe[0]):04x}", document)
