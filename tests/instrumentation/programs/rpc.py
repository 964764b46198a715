"""A gRPC server and its client. Their messages are plain bytes, so no code is generated."""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from opentelemetry.instrumentation.grpc import GrpcInstrumentorClient, GrpcInstrumentorServer

from tests.instrumentation.programs.tracing import main


def serve(address, service, *upstream):
    """Each call is passed on to the upstream address and service, if any. Stops at the end of input."""

    def get(request, _context):
        if upstream:
            call(*upstream)
        return request

    methods = {
        "Get": grpc.unary_unary_rpc_method_handler(get),
        "List": grpc.unary_stream_rpc_method_handler(lambda request, _context: iter([request, request])),
    }
    with ThreadPoolExecutor(2) as threads:
        server = grpc.server(threads, handlers=[grpc.method_handlers_generic_handler(service, methods)])
        server.add_insecure_port(address)
        server.start()
        print("ready", flush=True)
        sys.stdin.read()
        server.stop(60).wait()


def call(address, service):
    with grpc.insecure_channel(address) as channel:
        assert channel.unary_unary(f"/{service}/Get")(b"1") == b"1"
        assert list(channel.unary_stream(f"/{service}/List")(b"1")) == [b"1", b"1"]


if __name__ == "__main__":
    main(globals(), GrpcInstrumentorClient(), GrpcInstrumentorServer())
