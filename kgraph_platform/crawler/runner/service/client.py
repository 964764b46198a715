"""Calls to the parser service: the one in the settings, or else a private one."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import chain
from tempfile import TemporaryDirectory
from typing import BinaryIO

import grpc
import msgspec

from kgraph_platform.crawler.runner.service.messages import (
    CHUNK_SIZE,
    SERVICE,
    Chunk,
    Parsed,
    decode_parsed,
    encode,
)
from kgraph_platform.crawler.runner.service.server import ParserService
from kgraph_platform.crawler.settings import CrawlSettings

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class ParserClient:
    def __init__(self, options: CrawlSettings) -> None:
        self._resources = ExitStack()
        self._address = options.parser_service or self._start_service(options)
        # The service enforces the limit. This one is for a service that hangs, and allows for its queue.
        self._deadline = 4 * options.parse_timeout + 60
        channel = self._resources.enter_context(grpc.insecure_channel(self._address, _CHANNEL_OPTIONS))
        self._parse_many: Callable[..., bytes] = channel.unary_unary(f"/{SERVICE}/ParseMany")
        self._parse: Callable[..., bytes] = channel.stream_unary(f"/{SERVICE}/Parse")

    def _start_service(self, options: CrawlSettings) -> str:
        address = f"unix:{self._resources.enter_context(TemporaryDirectory(prefix='kgraph-'))}/parser"
        self._resources.callback(ParserService(address, options).close)
        return address

    def parse(self, head: Chunk, stream: BinaryIO) -> Parsed:
        """`stream` gives what follows the head."""
        blocks = iter(lambda: stream.read(CHUNK_SIZE), b"")
        chunks = map(encode, chain([head], (Chunk(head.key, head.media_type, block) for block in blocks)))
        try:
            return decode_parsed(self._parse(chunks, timeout=self._deadline))
        except grpc.RpcError as error:
            return self._failure(error)

    def parse_many(self, documents: list[Chunk]) -> list[Parsed]:
        request = encode([encode(document) for document in documents])
        try:
            reply = self._parse_many(request, timeout=self._deadline * len(documents))
        except grpc.RpcError as error:
            return [self._failure(error)] * len(documents)
        return msgspec.msgpack.decode(reply, type=list[Parsed])

    def _failure(self, error: grpc.RpcError) -> Parsed:
        where = (
            f"the parser service at {self._address}: " if error.code() is grpc.StatusCode.UNAVAILABLE else ""
        )
        return Parsed(note=f"{where}{error.details()}", status=error.code().name)

    def close(self) -> None:
        self._resources.close()
