"""OTLP over gRPC."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc
from anyio.from_thread import start_blocking_portal
from google.rpc import code_pb2, error_details_pb2, status_pb2

from kgraph_platform.serving import bind
from kgraph_platform.traces.receiver.aggregator import Aggregator, BadRequestError, ThrottledError
from kgraph_platform.traces.receiver.replies import RETRY_AFTER_SECONDS, accepted
from kgraph_platform.traces.receiver.settings import ReceiverSettings

_SERVICE = "opentelemetry.proto.collector.trace.v1.TraceService"
_SHUTDOWN_SECONDS = 10


def _retry_later(message: str) -> bytes:
    status = status_pb2.Status(code=code_pb2.UNAVAILABLE, message=message)
    status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": RETRY_AFTER_SECONDS}))
    return bytes(status.SerializeToString())


def _handler(aggregator: Aggregator, settings: ReceiverSettings) -> grpc.GenericRpcHandler:
    async def export(request: bytes, context: "grpc.aio.ServicerContext[bytes, bytes]") -> bytes:
        if settings.token and not any(
            key == "authorization" and settings.authorizes(str(value))
            for key, value in context.invocation_metadata() or ()
        ):
            aggregator.count("unauthorized_requests")
            await context.abort(
                grpc.StatusCode.UNAUTHENTICATED, "send the receiver's token as `authorization: Bearer`"
            )
        try:
            return accepted(aggregator.receive(request)).SerializeToString()
        except BadRequestError as error:
            aggregator.count("bad_requests")
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except ThrottledError as error:
            details = (("grpc-status-details-bin", _retry_later(str(error))),)
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error), details)

    return grpc.method_handlers_generic_handler(
        _SERVICE, {"Export": grpc.unary_unary_rpc_method_handler(export)}
    )


async def _start(aggregator: Aggregator, settings: ReceiverSettings) -> tuple[grpc.aio.Server, int]:
    server = grpc.aio.server(
        handlers=[_handler(aggregator, settings)],
        options=[
            ("grpc.max_receive_message_length", int(settings.max_request_size)),
            ("grpc.so_reuseport", 0),
        ],
    )
    address = settings.address(settings.grpc_port)
    if settings.tls_files:
        certificate, key = (path.read_bytes() for path in settings.tls_files)
        port = server.add_secure_port(address, grpc.ssl_server_credentials([(key, certificate)]))
    else:
        port = server.add_insecure_port(address)
    await server.start()
    return server, port


@contextmanager
def serving_grpc(aggregator: Aggregator, settings: ReceiverSettings) -> Iterator[str]:
    """Serve, and yield the address. On exit, requests under way are answered first."""
    # gRPC's own error for a busy port does not say that it is busy.
    bind(settings, settings.grpc_port, "grpc_port").close()
    # Use one event loop, since handing a small request between threads costs more than reading it.
    with start_blocking_portal(backend_options={"use_uvloop": True}) as loop:
        server, port = loop.call(_start, aggregator, settings)
        try:
            yield settings.address(port)
        finally:
            loop.call(server.stop, _SHUTDOWN_SECONDS)
