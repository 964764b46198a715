"""How a value names a cloud's resource, in a template and then in stored facts.

While a template is evaluated, a **handle** stands for what only the cloud knows. Handles are spelled like
host names, so that they pass through URLs, JSON and charts unchanged.
"""

import re
from collections.abc import Iterator

from kgraph_platform.model.cloud import ResourceName, resources_in
from kgraph_platform.regexes import regex

RESOURCE = "_r[0-9a-f]{12}_"
"""For a resource's ARN, URL, id or endpoint."""
NAME = "_m[0-9a-f]{12}_"
"""For a resource's name, which the template may know."""
STORED = "_s[0-9a-f]{12}_"
"""For a value that another stack, a parameter or a secret holds."""
HANDLE = regex(f"{RESOURCE}|{NAME}|{STORED}")

UNKNOWN = "_s000000000000_"
"""For what cannot be worked out. It is a stored value that nothing holds."""
GENERATED = "_s000000000001_"
"""The same for a random text."""

_OF_A_RESOURCE = regex("_[rm]([0-9a-f]{12})_")
_STORED = regex(rf"(?<!\$\{{){STORED}")
_WORD = regex(r"[^\s;,\"']+")
_SIGN = regex(
    r"_[rm][0-9a-f]{12}_|arn:|s3|gs://|sqs|queue\.amazonaws|/\d{12}/|projects/|cloud(sql|functions)"
)
# Such a URL is for another product that speaks S3.
_OTHER_SERVER = regex(r"[?&](?:endpoint|host)=(?!.*amazonaws)")
_EMULATED = regex(r"://[\w.-]+:\d+/\d{12}/")
# A variable in the place of a name may be filled in with a whole mark, which then counts.
_MARK = regex(r"cloud\|(?:#(\w+)|([\w/-]+)\|(?!cloud\|)([^|\s]*)\|([^|\s]*)\|([^|\s]*))\|")
# A setting may name these too, but they are nothing to depend on.
_SUPPORTING = regex(r"\w+/(iam-|ecs-|elb-|events-|ssm|secrets?manager)")

Reference = str | ResourceName
"""The id within a handle, or a name."""


def with_stored_as_variables(value: str) -> str:
    """`link` fills them in, and one that it cannot is a blind spot like any unset variable."""
    return _STORED.sub(r"${\g<0>}", value) if "_s" in value else value


def references_in(text: str) -> list[Reference]:
    handles = _OF_A_RESOURCE.findall(text)
    return [*dict.fromkeys(handles or resources_in(text))]


def marked(reference: Reference) -> str:
    """As a stored value holds it. It is no host, and holds no login, path or query."""
    return f"cloud|#{reference}|" if isinstance(reference, str) else f"cloud|{'|'.join(reference)}|"


def marks_in(stored: str) -> Iterator[Reference]:
    for mark in _MARK.finditer(stored) if "cloud|" in stored else ():
        yield mark[1] or ResourceName(*mark.groups()[1:])


def without_resources(text: str) -> tuple[str, list[str]]:
    """The text without the words that name a resource, and the marks that stand for those."""
    marks: list[str] = []

    def set_aside(word: re.Match[str]) -> str:
        found = [] if _OTHER_SERVER.search(word[0]) else references_in(word[0])
        kept = [one for one in found if isinstance(one, str) or not _SUPPORTING.match(one.service)]
        marks.extend(map(marked, kept))
        # An emulator is a dependency too, beside its queue.
        return "" if kept and not _EMULATED.search(word[0]) else word[0]

    return (_WORD.sub(set_aside, text) if _SIGN.search(text) else text), marks
