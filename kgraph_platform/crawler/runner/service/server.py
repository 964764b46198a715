"""The gRPC server in front of the worker pool.

`Parse` takes one document as a stream of chunks, and a failure is the status of the call. `ParseMany` takes
small documents whole, and gives each a status of its own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import grpc
import msgspec

from kgraph_platform.crawler.runner.service.messages import (
    CHUNK_SIZE,
    MAX_NOTE_LENGTH,
    SERVICE,
    Parsed,
    encode,
)
from kgraph_platform.crawler.runner.service.pool import WorkerPool
from kgraph_platform.crawler.settings import CrawlSettings
from kgraph_platform.errors import KgraphError
from kgraph_platform.serving import require_loopback


class ParserService:
    def __init__(self, address: str, options: CrawlSettings, *, allow_anonymous: bool = False) -> None:
        if not (allow_anonymous or address.startswith("unix:")):
            host = re.sub(r":\d+$", "", address).strip("[]")
            require_loopback(host, "run the parsers on any input")
        self._limit = options.max_file_size
        self._pool = WorkerPool(options)
        self._lock = Lock()
        self.parsed: Counter[str] = Counter()
        methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            "Parse": grpc.stream_unary_rpc_method_handler(self._parse),
            "ParseMany": grpc.unary_unary_rpc_method_handler(self._parse_many),
        }
        self._server = grpc.server(
            ThreadPoolExecutor(2 * options.workers, "parser-service"),
            [grpc.method_handlers_generic_handler(SERVICE, methods)],
            options=[("grpc.so_reuseport", 0)],
        )
        try:
            self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise KgraphError(f"The parser service cannot listen on {address}. Is it in use?") from None
        self._server.start()

    def _counted(self, parsed: Parsed) -> Parsed:
        with self._lock:
            self.parsed[parsed.status] += 1
        return parsed

    def _parse(self, chunks: Iterable[bytes], context: grpc.ServicerContext) -> bytes:
        parsed = self._counted(self._pool.parse(self._within_limit(chunks, context)))
        if parsed.status != "OK":
            context.abort(grpc.StatusCode[parsed.status], parsed.note[:MAX_NOTE_LENGTH])
        return encode(parsed)

    def _parse_many(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        documents = msgspec.msgpack.decode(request, type=list[bytes])
        return encode(
            [self._counted(self._pool.parse([document])) for document in documents if context.is_active()]
        )

    def _within_limit(self, chunks: Iterable[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        size = 0
        for chunk in filter(None, chunks):
            size += len(chunk)
            # One chunk more leaves room for what the chunks carry beside the data.
            if size > self._limit + CHUNK_SIZE:
                reason = f"larger than the service's crawl.max_file_size ({self._limit.human_readable()})"
                context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, reason)
            yield chunk

    def close(self) -> None:
        self._server.stop(grace=None).wait()
        self._pool.close()
