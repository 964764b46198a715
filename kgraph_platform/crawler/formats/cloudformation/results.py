"""What can be told only when all the blocks of a stack are there."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from kgraph_platform.crawler.formats.cloud.reading import deployment_of
from kgraph_platform.crawler.formats.cloud.stack import Block, Stack
from kgraph_platform.crawler.formats.cloud.table import listed, service_named, text_at, texts_at, texts_in
from kgraph_platform.crawler.formats.cloudformation import cdk
from kgraph_platform.crawler.formats.cloudformation.evaluation import OPEN, Evaluation
from kgraph_platform.crawler.formats.cloudformation.joining import Evaluated, Held
from kgraph_platform.crawler.formats.cloudformation.loading import with_texts
from kgraph_platform.crawler.formats.common.cloud_references import HANDLE, UNKNOWN
from kgraph_platform.crawler.formats.common.setting_names import words
from kgraph_platform.regexes import regex

_PROGRAMS = ("AWS::Lambda::Function", "AWS::StepFunctions::StateMachine")
# A provider of CDK's passes the work on to the user's functions.
_PROVIDED = [
    "ServiceToken",
    "Environment.Variables.*USER_ON_EVENT_FUNCTION_ARN",
    "Environment.Variables.*USER_IS_COMPLETE_FUNCTION_ARN",
]
# These name a function without running it.
_BYSTANDERS = regex(r"AWS::IAM::.*|AWS::Lambda::(?:Permission|Version|EventInvokeConfig)|Grant|Export")
_NAMED_KINDS = ("bucket", "database", "function", "queue", "topic")
_NAMESPACE = ["NamespaceId", "DnsConfig.NamespaceId"]
_WORD = regex(r"[\w-]+")
_DOTTED_WORD = regex(r"[\w.-]+")
_PATTERN = regex(r"[\w./:*-]{1,255}", re.ASCII)


def result_of(evaluation: Evaluation, environment: str = "") -> Evaluated:
    stack = evaluation.stack
    for own in _providers(stack):
        del stack.blocks[own]
    held = [
        Held(block.row.service, pattern, own, _pattern(_with_stack_name(evaluation, stack.name_of(block))))
        for own, block in stack.blocks.items()
        if block.row and service_named(block.row.service).kind == "value"
        if (pattern := _pattern(stack.name_of(block)))
    ]
    asked = {
        handle: (service, pattern)
        for handle, (holder, service, _) in stack.lookups.items()
        if (pattern := _pattern(stack.plain(holder)))
    }
    _join_open_names(evaluation)
    stack.includes = sorted(set(map(str, stack.includes)))
    return Evaluated(deployment_of(stack), environment, held, asked)


def _providers(stack: Stack) -> set[str]:
    """The ids of the functions that only back custom resources. They run only at deployment."""

    def named(texts: list[str]) -> set[str]:
        return {handle[2:-1] for text in texts for handle in HANDLE.findall(text)}

    programs = {own: block for own, block in stack.blocks.items() if block.type in _PROGRAMS}
    found = {own for block in stack.blocks.values() for own in named(texts_at(block.fields, _PROVIDED))}
    found &= programs.keys()
    helpers = {own for own, block in programs.items() if cdk.HELPER.search(block.stem)}
    for own, block in stack.blocks.items() if found else ():
        if block.row and own not in found and own not in helpers and not _BYSTANDERS.fullmatch(block.type):
            others = [value for key, value in block.fields.items() if key != "ServiceToken"]
            found -= named(list(texts_in(others)))
    return found | helpers


def _pattern(name: str) -> str:
    """With `*` for what is not known. It is empty unless the rest says something."""
    pattern = re.sub(r"\*+", "*", HANDLE.sub("*", name)).lstrip("/")
    return pattern if _PATTERN.fullmatch(pattern) and re.search(r"\w\w", pattern) else ""


def _with_stack_name(evaluation: Evaluation, name: str) -> str:
    own, likely = evaluation.open_value("AWS::StackName"), evaluation.stack.name
    return name.replace(own, likely) if likely else name


def _open_names(evaluation: Evaluation) -> Iterator[tuple[str, Block, str]]:
    """Each name that is known but for what the deployment gives, with its block and the handle for it."""
    stack = evaluation.stack
    for block in stack.blocks.values():
        if not block.row:
            continue
        service, name = service_named(block.row.service), text_at(block.fields, block.row.name)
        if namespace := stack.block_at(text_at(block.fields, _NAMESPACE)):
            yield f"{name}.{text_at(namespace.fields, 'Name')}", block, stack.handle(block.address)
        elif service.kind in _NAMED_KINDS and name:
            # A parameter such as `Project` may be a table's whole name, and still be used for other things.
            parameter = evaluation.open_names.get(name)
            if not parameter or not set(service.words).isdisjoint(words(parameter)):
                yield name, block, stack.attribute(block, listed(block.row.name)[0])


def _join_open_names(evaluation: Evaluation) -> None:
    """A template may spell a name such as `${Stage}-uploads` again, to avoid a circle of references."""
    found = [one for one in _open_names(evaluation) if OPEN.search(one[0]) and UNKNOWN not in one[0]]
    counts = Counter(name for name, _, _ in found)
    named = {name: (block, handle) for name, block, handle in found if counts[name] == 1}

    def joined(own: Block, text: str) -> str:
        def word(found: re.Match[str]) -> str:
            block, handle = named.get(found[0], (own, ""))
            return found[0] if block is own else handle

        if not OPEN.search(text):
            return text
        return OPEN.sub(UNKNOWN, _WORD.sub(word, _DOTTED_WORD.sub(word, text)))

    for block in evaluation.stack.blocks.values():
        block.fields = with_texts(block.fields, partial(joined, block))
