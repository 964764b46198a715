"""What client, service and workers send each other, as MessagePack."""

from io import BufferedIOBase

import msgspec

SERVICE = "kgraph.parser.v2.Parser"
CHUNK_SIZE = 2**20
MAX_NOTE_LENGTH = 500
"""Of a streamed document's failure, which the service sends as the status of the call."""


class Chunk(msgspec.Struct):
    """A piece of a document."""

    key: str
    media_type: str
    data: bytes
    tickets: list[str] = []
    """Of the withheld texts that are asked for."""


class Parsed(msgspec.Struct):
    facts: bytes | None = None
    """JSON. `None` if the document holds nothing for the graph."""
    note: str = ""
    wants: dict[str, str] = {}
    status: str = "OK"
    """The name of a gRPC status code."""
    disclosed: dict[str, str] = {}
    """The texts that were asked for, by ticket."""
    is_unread: bool = False
    """Whether the document may hold facts that could not be read, as for want of a tool."""


encode = msgspec.msgpack.encode
decode_chunk = msgspec.msgpack.Decoder(Chunk).decode
decode_parsed = msgspec.msgpack.Decoder(Parsed).decode


def write_frame(stream: BufferedIOBase, payload: bytes) -> None:
    stream.write(len(payload).to_bytes(4) + payload)


def read_frame(stream: BufferedIOBase) -> bytes:
    header = stream.read(4)
    payload = stream.read(size := int.from_bytes(header))
    if len(header) < 4 or len(payload) < size:
        raise EOFError
    return payload
