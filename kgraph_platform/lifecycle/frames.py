"""State frames: the version byte 4, a four-byte big-endian length, then CBOR."""

import struct
from typing import Any

import cbor2
import msgspec

from kgraph_platform.errors import KgraphError, check_format_version

VERSION = 4
_ANY_SHAPE = msgspec.json.Decoder()
_HEADER = struct.Struct(">BI")


class DamagedStateError(KgraphError):
    def __init__(self, cause: object) -> None:
        super().__init__(f"A state frame is damaged: {cause}")


def encode_frame(value: object) -> bytes:
    body = cbor2.dumps(value)
    return _HEADER.pack(VERSION, len(body)) + body


def decode_frame(frame: bytes, shape: msgspec.json.Decoder[Any] = _ANY_SHAPE) -> Any:
    if len(frame) < _HEADER.size:
        raise DamagedStateError(f"it has only {len(frame)} bytes")
    version, length = _HEADER.unpack_from(frame)
    if version != VERSION:
        check_format_version("A state frame", version, VERSION)
        raise DamagedStateError(f"no kgraph wrote version {version}")
    if length != len(frame) - _HEADER.size:
        raise DamagedStateError(f"it announces {length} bytes and has {len(frame) - _HEADER.size}")
    try:
        # A round trip through JSON is the fastest check, and refuses CBOR values that no event could carry.
        return shape.decode(msgspec.json.encode(cbor2.loads(frame[_HEADER.size :])))
    except (cbor2.CBORDecodeError, ValueError, TypeError, RecursionError) as error:
        raise DamagedStateError(error) from None
