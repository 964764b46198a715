"""What can be told of a text of which a part is known only at run time."""

from kgraph_platform.regexes import regex

UNKNOWN = "\0"
"""Stands for such a part. No source file holds this character."""

_TOKEN = regex(r"[^\s;]+")
_HOST = r"(?:[\w.-]|\$\{[^{}]*\})+"
_WHOLE_URL = regex(rf"[\w+.:-]+:///?(?:[^/@]*@)?{_HOST}(?:[/?,]|:$|:[0-9]{{2}}|:\$\{{)")
_WHOLE_PAIR = regex(rf"{_HOST}(?:[/,]|:$|:[0-9]{{2}}|:\$\{{)|.*@tcp\([^()]+\)|\$\{{[^{{}}]*\}}$")


def known_part(text: str, is_address: bool) -> str:
    """An unknown part ends its word, and the word is dropped unless a whole host has come before.

    `is_address` says that the text is one even without a scheme: `"user:" + id` is more often a cache's key.
    """
    if UNKNOWN not in text:
        return text
    return _TOKEN.sub(lambda token: _known_word(token[0], is_address), text).strip()


def _known_word(word: str, is_address: bool) -> str:
    if UNKNOWN not in word:
        return word
    scheme, slashes, rest = word.partition("://") if "://" in word else ("", "", word)
    login, sign, place = rest.rpartition("@")
    if sign and "/" not in login:
        rest = f"user:password@{place}"
    # The scheme does not decide who is called.
    word = ("http" if UNKNOWN in scheme else scheme) + slashes + rest
    known, unknown, _ = word.partition(UNKNOWN)
    if not unknown or _WHOLE_URL.match(known) or ((is_address or sign) and _WHOLE_PAIR.match(known)):
        return known.removesuffix(":")
    return ""
