import json
import subprocess
import sys

import pytest

from kgraph_platform.engines.streaming.records import (
    DeadLetter,
    Declaration,
    RecordUpdate,
    UnreadableRecordError,
)
from kgraph_platform.errors import FormatTooNewError
from kgraph_platform.model.contributions import Contribution, Sighting
from tests.support.stores import calls, service

WEB = service("web")
DEEP = json.loads("[" * 200 + "]" * 200)


def declared(element=WEB):
    return Declaration.upsert(Sighting(Contribution(element, "shop", None), 7), "d")


@pytest.mark.parametrize("element", [WEB, calls(WEB, service("é"), weight=1.0)])
def test_a_declaration_repeats_its_key_and_comes_back_as_its_sighting(element):
    upsert, retract = (
        Declaration.parse(each.to_json())
        for each in (declared(element), Declaration.retract("shop", element.id))
    )
    assert upsert.key == retract.key == f"shop\t{element.id}"
    assert (upsert.sighting, retract.sighting) == (((element, "shop", None), 7), None)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ({"element": None}, "Expected `object`"),
        ({"element_id": "service::other"}, "disagrees"),
        ({"element_id": "edge:calls:0"}, "element of a declaration"),
        ({"operation": "merge"}, "operation"),
        ({"source": "live"}, "'live'"),
        ({"observed_at_unix_nano": -1}, "observed_at_unix_nano"),
        ({"element": {"id": WEB.id, "type": "service", "attributes": {"deep": DEEP}}}, "nested"),
    ],
)
def test_a_damaged_declaration_says_what_is_wrong(damage, reason):
    with pytest.raises(UnreadableRecordError, match=reason):
        Declaration.parse(json.dumps(json.loads(declared().to_json()) | damage).encode())


@pytest.mark.parametrize("shape", [Declaration, RecordUpdate, DeadLetter])
def test_garbage_and_newer_versions_are_refused(shape):
    for garbage in (b"", b"\xff", b"[]", b"{}", b'{"version": "\xff"}', b'{"element": ' + b"[" * 100_000):
        with pytest.raises(UnreadableRecordError):
            shape.parse(garbage)
    with pytest.raises(FormatTooNewError, match="version 2"):
        shape.parse(b'{"version": 2}')


def test_a_dead_letter_keeps_the_start_of_any_payload():
    letter = DeadLetter.parse(DeadLetter.of("job", "topic", b"\xff" * 600_000, "bad \udc80").to_json())
    assert (letter.size, letter.payload, letter.reason) == (600_000, b"\xff" * 524_288, r"bad \udc80")


@pytest.mark.slow
def test_the_formats_and_the_profile_need_no_client():
    check = (
        "import sys, kgraph_platform.engines.streaming.records, kgraph_platform.engines.profile;"
        "sys.exit(bool({'confluent_kafka', 'arango'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
