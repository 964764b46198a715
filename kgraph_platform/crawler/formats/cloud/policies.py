"""The links that a policy allows, and those that a pattern of events asks for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kgraph_platform.crawler.formats.cloud.parts import ANY, Link, Verb
from kgraph_platform.crawler.formats.cloud.references import References
from kgraph_platform.crawler.formats.cloud.stack import Block
from kgraph_platform.crawler.formats.cloud.table import Paths, listed, text_at, texts_at, values_at
from kgraph_platform.crawler.formats.common.cloud_references import HANDLE, marked
from kgraph_platform.model.cloud import ResourceName
from kgraph_platform.regexes import regex

_SENDING = regex(r"(?i).*(send|publish|putevents|putrecord).*")
_RECEIVING = regex(r"(?i).*(receive|getrecords|subscriber|subscribetoshard).*")
# Who may only list or describe a resource does not depend on it.
_LOOKING = regex(r"(?i)\w+:(list(?!bucket)|describe|tag|untag|get\w*attributes|getqueueurl|passrole).*")
_ANY_USE = regex(r"(?i).*:(\*|\w*item|query|scan)")
_SOURCE_ARNS = ["Condition.*.aws:SourceArn"]
_SOURCE = regex(r"[\w./-]{1,99}", re.ASCII)
_DEFAULT_BUS = marked(ResourceName("aws/events", "default"))


def verbs_by_service(actions: Iterable[str]) -> dict[str, Verb]:
    """Leave to both send and receive says nothing of which is done. Another cloud's role has no service."""
    by_service = defaultdict(list)
    for action in (action for action in actions if not _LOOKING.fullmatch(action)):
        by_service[action.rpartition(":")[0].lower()].append(action)
    verbs: dict[str, Verb] = {}
    for service, own in by_service.items():
        sends, receives = (any(map(pattern.fullmatch, own)) for pattern in (_SENDING, _RECEIVING))
        # Leave to read a table includes its stream.
        is_either = sends == receives or any(map(_ANY_USE.fullmatch, own))
        verbs[service] = "uses" if is_either else "sends" if sends else "consumes"
    return verbs


def allowed_links(block: Block, paths: Paths, subject: str, references: References) -> Iterator[Link]:
    """`subject` is the role that has the policy, or the resource that it is set on."""
    for path in listed(paths):
        statements = [statement for _, statement in values_at(block.fields, f"{path}.Statement")]
        is_read = bool(statements) and all(isinstance(statement, Mapping) for statement in statements)
        if not is_read and texts_at(block.fields, path):
            yield Link(block.place, subject, "uses", ANY, True)
        for statement in statements:
            if text_at(statement, "Effect").lower() in ("", "allow"):
                yield from _statement_links(block, statement, subject, references)


def _statement_links(block: Block, statement: Any, subject: str, references: References) -> Iterator[Link]:
    verbs = verbs_by_service(texts_at(statement, "Action"))
    targets = list(references.at(block, "Resource", statement))
    sources = event_sources(texts_at(statement, "Condition.*.events:source"))
    users = [subject]
    if texts_at(statement, "Principal"):
        users = [user for user, _ in references.at(block, "Principal.AWS", statement)]
        targets = targets or [(subject, block.place)]
        for origin, place in (
            references.at(block, _SOURCE_ARNS, statement) if "sends" in verbs.values() else ()
        ):
            yield from (Link(place, origin, "delivers", target, True) for target, _ in targets)
    elif texts_at(statement, "NotResource") or not all(
        map(references.stored, texts_at(statement, "Resource"))
    ):
        targets.append((ANY, block.place))
    for service, verb in verbs.items():
        for target, place in targets:
            yield from (Link(place, user, verb, target, True, service, sources) for user in users)


def event_sources(texts: list[str]) -> list[str]:
    """None if one of them is a pattern or is not known."""
    is_plain = all(_SOURCE.fullmatch(text) and not HANDLE.search(text) for text in texts)
    return sorted(set(map(str, texts))) if is_plain else []


def pattern_links(block: Block, path: str, own: Link, references: References) -> Iterator[Link]:
    """What a rule takes its events from. `own` leads from it to the bus that it names, if it names one."""
    if not any(values_at(block.fields, path)):
        return
    filters = [value for _, value in values_at(block.fields, f"{path}.source")]
    sources = event_sources(filters) if all(isinstance(value, str) for value in filters) else []
    named = [f"{path}.detail.{field} as aws/s3" for field in ("bucket.name", "requestParameters.bucketName")]
    buckets = list(references.at(block, [*named, f"{path}.resources"])) if sources == ["aws.s3"] else []
    for bucket, place in buckets:
        yield Link(place, own.subject, "stands_for", bucket)
    if not buckets:
        yield Link(own.place, own.subject, "stands_for", own.target or _DEFAULT_BUS, sources=sources)
