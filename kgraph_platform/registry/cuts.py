"""The substitutions that remove secrets from a span's value, by its attribute's type.

They depend only on a value's shape. Extraction and the Collector both run them, so they are written in the
syntax that Python's `re` and Go's `regexp` share, and `.` also matches a line break.
"""

from typing import NamedTuple


class Cut(NamedTuple):
    """A substitution that replaces each match with its groups, followed by `filler`."""

    pattern: str
    filler: str = ""


def _letter_or(characters: str) -> str:
    """Match `characters` or anything past Latin-1's punctuation, since `\\w` differs in Python and Go."""
    return rf"(?:[{characters}]|[^\x00-\xbf])"


_SCHEME = r"[A-Za-z][\w+.:-]*://"
_HOST = rf"(?:\[[^\]@]*\]|{_letter_or('0-9A-Za-z_.-')}+)"
_PORT = r":[0-9]{1,5}"
_HOSTS_AND_PATH = rf"{_HOST}(?:{_PORT})?(?:,{_HOST}(?:{_PORT})?)*(?:/[^@?;]*)?"
_PARAMETERS = r"[?;][\w.-]+=.*"

# A password may hold any character, so a login reaches to the last `@` that is not in a parameter.
_AFTER_ADDRESS = Cut(rf"^((?:{_SCHEME}|//)?(?:.*?@)??{_HOSTS_AND_PATH}){_PARAMETERS}")
_LOGIN = Cut(rf"^({_SCHEME}|//)?(?:[^/].*)?@(?://)?")

# Paths on the web often hold an `@`. It ends a login only if what precedes it could be a user and a password.
_WEB_PATH = Cut(
    r"^((?i:https?|wss?|file|unix)://)(?:"
    rf"([^:/?#]*|\[[^\]]*\]|(?:localhost|[\w-]+(?:\.[\w-]+){{2,}}){_PORT}"
    r"|[^/?#]*@[\w-]+\.[\w.-]+(?::[0-9]*)?)[/?#]"
    rf"|((?:[^/?#]*@)?{_HOST}{_PORT})/(?:@|[^@]*/)"
    r").*"
)

WITHOUT_LOGIN = (_AFTER_ADDRESS, _WEB_PATH, _LOGIN)
"""These are for a value of which only the host and port are read. They matter only if it holds an `@`."""

IN_URLS = (
    Cut(rf"(://(?:\S*?@)??{_HOSTS_AND_PATH}){_PARAMETERS}"),
    Cut(r"(://[^\s@]*@sha256:)|(://)(?:[^\s:/?#]*:\S*|[^\s/?#]*)@"),
    Cut(r"(://[^\s?#]*)[?#]\S+"),
)
"""These remove the logins and queries of URLs in free text. An image keeps its digest."""

_LOWER = r"[^\x00-\x60\x7b-\xbf]"
_LETTER = r"[^\x00-\x40\x5b-\x60\x7b-\xbf]"
_NOT_IN_WORD = r"[\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\xbf]"
# These match words such as `report`, `OrderCreated`, `CSV` and `s3`, and not ids, keys or most passwords.
_HUMP = rf"(?:[A-Z]{_LOWER}{{2,15}}|Id|To|By|Of|Up|In|On)"
_PLAIN = rf"(?:[A-Z]?{_LOWER}{{1,15}}{_HUMP}*|[A-Z]{{1,6}}|[A-Za-z][0-9][a-z]?)"
_PLAIN_WORDS = rf"(?: (?:- )?(?:{_PLAIN}(?:[._-]{_PLAIN})*|\([a-z]+\))){{1,3}}"
# Such as `getCart`, `oauth2`, `i18n` and `Base64Encode`.
# No text fits two of these choices, or Python's `re` would take exponential time over a long name.
_PART = (
    rf"(?:{_LETTER}+(?:[0-9]{{2,3}}[A-Z][a-z]{{2}}{_LETTER}*|[0-9]{_LETTER}*)?"
    r"|[a-z]{1,3}[0-9]{2,3}[a-z]{1,3}|[0-9][a-z]{2})"
)
_IDENTIFIER = rf"_*{_PART}(?:(?:[._/#$+\\-]+|::)(?:{_PART}|[0-9]{{1,2}})|:{_PLAIN})*_*"
_OPERATION = rf"(?:{_IDENTIFIER}|[\[{{<(]{_IDENTIFIER}[\]}}>)])"

_STATEMENT = Cut(r"(?i)^(?:(select)\s.*\sfrom\s|(insert)\s+into\s|(update)\s.*\sset\s|(delete)\s+from\s).*")
# What follows a verb in capitals is its arguments, whatever they look like. Redis clients also write `auth`.
_COMMAND = Cut(r"^((?:HTTP |SQL )?[A-Z][A-Z._]+|auth)(?:\s.*|$)")
_FROM_ADDRESS = Cut(r"(?:^|\s)\S*(?:@|://).*")

# Brokers and databases allow nearly any character in a name, such as `orders@v2` or `sensors/+/#`.
_LOGIN_IN_NAME = Cut(rf"^(?:({_SCHEME}|//)(?:[^/].*)?|[^@]*[:/].*)@(?://)?")
_MAILBOX = Cut(r"[^\s/:,]+(?:@|%40)([\w-]+\.[A-Za-z])")
_FROM_VALUE = Cut(r"""[\s&,#]*(?:[?;"]|\s'|[\w.-]*=+[^=]).*|(\w)#.*""")

# Within brackets, a template may hold a pattern or a default.
_ROUTE_PART = "|".join(
    [
        r"(?:\([^)]*\)|\[[^\]]*\]|[)\]*+])\??",
        r"=?\{[^}]*\}|<[^>]*>|\?(?:[/$)]|$)",
        _letter_or(r"0-9A-Za-z_./:^$|~,%!@\\}>-"),
    ]
)

CUTTABLE = r"[^\w./-]"
"""A name or route that has none of these characters needs no cut."""

CUTS: dict[str, tuple[Cut, ...]] = {
    "name": (_AFTER_ADDRESS, _LOGIN_IN_NAME, _STATEMENT, _FROM_VALUE, _MAILBOX),
    "operation": (
        _STATEMENT,
        _COMMAND,
        _FROM_ADDRESS,
        Cut(rf"^(?:({_OPERATION}{_PLAIN_WORDS})(?:[\s(:,]|$)|({_OPERATION})(?:{_NOT_IN_WORD}|$))?.*"),
    ),
    "route": (
        *IN_URLS[:2],
        # A `?` that ends a segment marks an optional parameter; one that starts a query has a `=` after it.
        Cut(r"^\w+://[^/]*|\?[^/<(){}]*=.*"),
        Cut(r"(^|/)[^/]*[0-9A-Za-z](?:@|%40)[0-9A-Za-z][^/]*", "*"),
        Cut(rf"^(\w+#\w+$|(?:[A-Z]+ /)?(?:{_ROUTE_PART})*).*"),
    ),
}
