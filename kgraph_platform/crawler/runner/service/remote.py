"""Calls to a shared parser service, over gRPC."""

from collections.abc import Callable, Iterator

import grpc
import msgspec

from kgraph_platform.crawler.runner.service.messages import SERVICE, Parsed, decode_parsed, encode

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class RemotePool:
    def __init__(self, address: str, parse_timeout: float) -> None:
        self._address = address
        # The service enforces the limit. This one is for a service that hangs, and allows for its queue.
        self._deadline = 4 * parse_timeout + 60
        self._channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        self._parse_many: Callable[..., bytes] = self._channel.unary_unary(f"/{SERVICE}/ParseMany")
        self._parse: Callable[..., bytes] = self._channel.stream_unary(f"/{SERVICE}/Parse")

    def parse(self, chunks: Iterator[bytes]) -> Parsed:
        try:
            return decode_parsed(self._parse(chunks, timeout=self._deadline))
        except grpc.RpcError as error:
            return self._failure(error)

    def parse_many(self, documents: list[bytes]) -> list[Parsed]:
        try:
            reply = self._parse_many(encode(documents), timeout=self._deadline * len(documents))
        except grpc.RpcError as error:
            return [self._failure(error)] * len(documents)
        return msgspec.msgpack.decode(reply, type=list[Parsed])

    def _failure(self, error: grpc.RpcError) -> Parsed:
        where = (
            f"the parser service at {self._address}: " if error.code() is grpc.StatusCode.UNAVAILABLE else ""
        )
        return Parsed(note=f"{where}{error.details()}", status=error.code().name)

    def close(self) -> None:
        self._channel.close()
