"""The port check, the masking of secrets and the format-version check that all parts share."""

import socket

import pytest

from kgraph_platform.errors import FormatTooNewError, check_format_version
from kgraph_platform.masking import configured_secrets, mask
from kgraph_platform.ports import LOOPBACK, CannotListenError, any_free_port, check_port, is_free


def test_a_taken_port_is_named_with_its_setting_and_is_free_once_closed():
    port = any_free_port()
    with socket.create_server((LOOPBACK, port)), pytest.raises(CannotListenError) as refusal:
        assert not is_free(port)
        check_port(LOOPBACK, port, "kafka.controller_port")

    assert str(refusal.value) == (
        f"Cannot listen on 127.0.0.1:{port}: Address already in use. Stop what is there, or choose another "
        "port with kafka.controller_port in kgraph.toml or KGRAPH_KAFKA_CONTROLLER_PORT."
    )
    assert is_free(port)


def test_a_host_that_is_not_this_machine_is_blamed_instead_of_the_port(monkeypatch):
    def refuse(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(CannotListenError, match=r"explorer\.host in kgraph\.toml or KGRAPH_EXPLORER_HOST"):
        check_port("misspelt", 8000, "explorer.port")


@pytest.mark.parametrize(
    ("text", "secrets", "masked"),
    [
        ("refused plum-and-pear", ["plum", "plum-and-pear"], "refused ***"),
        ("no route to amqp://ann:p@ss@queue/x", [], "no route to amqp://***@queue/x"),
        ("nothing is set", [""], "nothing is set"),
    ],
)
def test_secrets_and_logins_are_masked_whole(text, secrets, masked):
    assert mask(text, secrets) == masked


def test_a_short_secret_can_be_left_so_that_words_stay_whole():
    assert mask("the graph has plum-and-pear", ["graph", "plum-and-pear"], shortest=8) == "the graph has ***"


def test_secrets_are_found_by_name_in_the_settings_and_the_environment(monkeypatch):
    monkeypatch.setenv("KGRAPH_SECRET_WAREHOUSE", "of a source\n")
    monkeypatch.setenv("KGRAPH_DAGSTER_POSTGRES_URL", "of dagster")
    monkeypatch.setenv("PGPASSWORD", "of libpq")
    monkeypatch.setenv("KGRAPH_ARANGO_USER", "no secret")
    tables = {"kafka": {"username": "ann", "properties": {"ssl.key.password": "of a key"}}}

    assert configured_secrets(tables) == {"of a source", "of dagster", "of libpq", "of a key"}


@pytest.mark.parametrize("found", [3, "2.1", None])
def test_only_versions_up_to_the_supported_one_are_read(found):
    check_format_version("The file", 2, 2)
    with pytest.raises(FormatTooNewError, match=f"The file has format version {found}, .* up to 2"):
        check_format_version("The file", found, 2)
