"""Names come from spans and files, and must not steer a terminal or reorder the text around them."""

import re

# Control characters, line separators, what sets the direction of text, and what is no character at all.
_UNSAFE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ud800-\udfff\ufeff\ufffe\uffff"
_IN_TEXT = re.compile(f"[\x00-\x09\x0b-\x1f{_UNSAFE}]")
_IN_JSON = re.compile(f"[{_UNSAFE}]")


def printable(text: str) -> str:
    """Each such character is shown by its code, such as `\\x1b`. Line breaks stay."""
    return _IN_TEXT.sub(lambda unsafe: ascii(unsafe[0])[1:-1], text)


def one_line(value: object) -> str:
    return printable(str(value)).replace("\n", "\\n")


def printable_json(document: str) -> str:
    """The same JSON value, with an escape for each such character."""
    return _IN_JSON.sub(lambda unsafe: f"\\u{ord(unsafe[0]):04x}", document)
