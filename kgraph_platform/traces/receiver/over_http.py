"""OTLP over HTTP, in Protobuf or JSON."""

import codecs
import io
from http import HTTPStatus

from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc import code_pb2, status_pb2
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from kgraph_platform.traces.files.joining import joined_request
from kgraph_platform.traces.files.json_syntax import split_documents
from kgraph_platform.traces.files.otlp_json import read_otlp
from kgraph_platform.traces.files.streams import DamagedError, ExpansionError, unpacked
from kgraph_platform.traces.files.values import ValueReader
from kgraph_platform.traces.receiver.aggregator import Aggregator, BadRequestError, ThrottledError
from kgraph_platform.traces.receiver.replies import RETRY_AFTER_SECONDS, accepted
from kgraph_platform.traces.receiver.settings import ReceiverSettings

PROTOBUF = "application/x-protobuf"
_JSON = "application/json"

# Each refusal has a counter, and a code for the reply's body.
_REFUSALS = {
    HTTPStatus.BAD_REQUEST: ("bad_requests", code_pb2.INVALID_ARGUMENT),
    HTTPStatus.UNAUTHORIZED: ("unauthorized_requests", code_pb2.UNAUTHENTICATED),
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: ("oversized_requests", code_pb2.RESOURCE_EXHAUSTED),
    HTTPStatus.UNSUPPORTED_MEDIA_TYPE: ("bad_requests", code_pb2.INVALID_ARGUMENT),
}


class _RefusedError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


def receiver_app(aggregator: Aggregator, settings: ReceiverSettings) -> Starlette:
    async def export(request: Request) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            if not settings.authorizes(request.headers.get("authorization", "")):
                raise _RefusedError(
                    HTTPStatus.UNAUTHORIZED, "send the receiver's token as `Authorization: Bearer`"
                )
            values = ValueReader()
            encoded = await _read_request(request, media_type, settings.max_request_size, values)
            answer = accepted(aggregator.receive(encoded))
            if values.bad_values:
                # OTLP takes a message without rejected spans as a warning.
                reasons = (answer.partial_success.error_message, f"unreadable values: {values.bad_values}")
                answer.partial_success.error_message = "; ".join(filter(None, reasons))
            return _reply(answer, media_type, HTTPStatus.OK)
        except (_RefusedError, BadRequestError, ClientDisconnect) as error:
            status = error.status if isinstance(error, _RefusedError) else HTTPStatus.BAD_REQUEST
            counter, code = _REFUSALS[status]
            aggregator.count(counter)
            return _reply(status_pb2.Status(code=code, message=str(error)), media_type, status)
        except ThrottledError as error:
            reason = status_pb2.Status(code=code_pb2.UNAVAILABLE, message=str(error))
            reply = _reply(reason, media_type, HTTPStatus.SERVICE_UNAVAILABLE)
            reply.headers["Retry-After"] = str(RETRY_AFTER_SECONDS)
            return reply

    async def health(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    return Starlette(routes=[Route("/v1/traces", export, methods=["POST"]), Route("/healthz", health)])


async def _read_request(request: Request, media_type: str, limit: int, values: ValueReader) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if media_type not in (PROTOBUF, _JSON) or encoding not in ("identity", "gzip", "zstd"):
        raise _RefusedError(
            HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"send {PROTOBUF} or {_JSON}; plain, gzip or zstd"
        )
    too_large = _RefusedError(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may hold {limit:,} bytes, unpacked"
    )
    received = io.BytesIO()
    async for chunk in request.stream():
        if received.tell() + received.write(chunk) > limit:
            raise too_large
    received.seek(0)
    try:
        body = received.getvalue() if encoding == "identity" else unpacked(received).read(limit + 1)
        if len(body) > limit:
            raise too_large
        return _from_json(body, values) if media_type == _JSON else body
    except ExpansionError:
        raise too_large from None
    except (DamagedError, ValueError, RecursionError) as error:
        raise BadRequestError(str(error)) from None


def _from_json(body: bytes, values: ValueReader) -> bytes:
    documents = split_documents(body.removeprefix(codecs.BOM_UTF8))
    if not documents:
        raise BadRequestError("the body is empty")
    return joined_request([group for document in documents for group in read_otlp(document, values)])


def _reply(message: Message, media_type: str, status: HTTPStatus) -> Response:
    if media_type == PROTOBUF:
        return Response(message.SerializeToString(), status, media_type=PROTOBUF)
    return Response(json_format.MessageToJson(message, indent=None), status, media_type=_JSON)
