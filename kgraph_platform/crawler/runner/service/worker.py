"""The process in which parsers run. Its standard input is a socket to the service."""

import contextlib
import logging
import math
import os
import resource
import signal
import socket
import sys
from collections.abc import Iterable
from io import BufferedIOBase
from typing import NoReturn

from kgraph_platform.crawler.formats import (
    TYPE_SEPARATOR,
    CannotRead,
    Document,
    NothingToRead,
    ParseError,
    facts_of,
    formats,
)
from kgraph_platform.crawler.formats.common.withheld import withholding
from kgraph_platform.crawler.runner.service.messages import (
    Parsed,
    decode_chunk,
    encode,
    read_frame,
    write_frame,
)
from kgraph_platform.garbage import collect_garbage_rarely

OUT_OF_MEMORY = 12
_GRACE_SECONDS = 5


def parse(media_type: str, document: Document, tickets: Iterable[str] = ()) -> Parsed:
    if not formats().keys() >= set(media_type.split(TYPE_SEPARATOR)):
        return Parsed(note=f"the service has no parser for {media_type}", status="UNIMPLEMENTED")
    try:
        with withholding(document.key) as withheld:
            facts = facts_of(document, media_type)
        disclosed = {ticket: str(withheld[ticket]) for ticket in tickets if ticket in withheld}
        return Parsed(facts, "; ".join(document.notes), document.wants, disclosed=disclosed)
    except NothingToRead as reason:
        return Parsed(note=str(reason), is_unread=isinstance(reason, CannotRead))
    except ParseError as error:
        return Parsed(note=str(error), status=error.status)
    except RecursionError:
        return Parsed(note="nested too deeply", status="INVALID_ARGUMENT")
    except MemoryError:
        raise
    except Exception as error:
        # The message is left out, since it may quote a secret from the document.
        return Parsed(note=f"the parser failed with {type(error).__name__}", status="INTERNAL")


def _receive(stream: BufferedIOBase) -> tuple[str, Document, list[str]]:
    """An empty frame ends a document."""
    chunks = [decode_chunk(frame) for frame in iter(lambda: read_frame(stream), b"")]
    head = chunks[0]
    return head.media_type, Document(head.key, b"".join(chunk.data for chunk in chunks)), head.tickets


def _reply(stream: BufferedIOBase, reply: bytes) -> None:
    write_frame(stream, reply)
    stream.flush()


def _serve(memory: int, seconds: float) -> NoReturn:
    # The service decides when its workers stop, also after Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()
    formats()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Some systems do not let this limit be set.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    stream = socket.socket(fileno=0).makefile("rwb")
    collect_garbage_rarely()
    # An empty first reply says that the worker is ready.
    _reply(stream, b"")
    while True:
        # A batch begins with its size. The service reads no reply until it has sent all of it.
        batch = [_receive(stream) for _ in range(int.from_bytes(read_frame(stream)))]
        for request in batch:
            # Ends a parser that hangs after the service itself was killed.
            signal.alarm(math.ceil(seconds) + _GRACE_SECONDS)
            reply = encode(parse(*request))
            signal.alarm(0)
            _reply(stream, reply)


def serve(memory: int, seconds: float) -> int:
    """Parses documents until the service has gone, and gives the exit code."""
    try:
        _serve(memory, seconds)
    except MemoryError:
        return OUT_OF_MEMORY
    except (EOFError, ConnectionError):
        return 0


if __name__ == "__main__":
    # An orderly exit needs memory too, and might end with another code.
    os._exit(serve(int(sys.argv[1]), float(sys.argv[2])))
