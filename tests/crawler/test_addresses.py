import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.references import interpolate, variable_key
from kgraph_platform.crawler.formats.common.values import command_entries, scrub
from kgraph_platform.crawler.formats.common.withheld import (
    PLACEHOLDER,
    Disclosures,
    by_fingerprint,
    withholding,
)
from kgraph_platform.crawler.link.dependencies.addresses import Hosts, find_addresses
from kgraph_platform.model.provenance import Place

DEFINED = {"db", "postgres", "worker", "auth", "cache", "k1", "k2", "api"}


def read(scrubbed):
    """The addresses in the settings that `scrubbed` gives, and all that would be stored for them."""
    with withholding("file") as withheld:
        settings = list(scrubbed())
    known = {}
    for name, value in settings:
        known[variable_key(name)] = interpolate(value, known)
    variables = [Setting(Place("file"), name, interpolate(value, known)) for name, value in settings]
    disclosures = Disclosures(withheld)
    hosts = Hosts(by_fingerprint(DEFINED), DEFINED.__contains__, lambda: by_fingerprint(["pay"]), disclosures)
    found = [
        f"{each.host}:{each.port}" if each.port else each.host for each in find_addresses(variables, hosts)
    ]
    stored = PLACEHOLDER.sub("", repr(settings)) + repr([withheld[each] for each in disclosures.asked])
    return found, stored


def in_variables(**variables):
    return read(lambda: ((name, scrub(name, value)) for name, value in variables.items()))


@pytest.mark.parametrize(
    ("value", "addresses"),
    [
        ("http://API/v1?next=http://other", "api:80"),
        ("https://api.example.org/who?mail=a@b.org", "api.example.org:443"),
        ("cache:6379", "cache:6379"),
        ("10.0.0.7:9000", "10.0.0.7:9000"),
        ("[fd00::7]:9000", "fd00::7:9000"),
        ("k1:9092,k2:9092", "k1:9092 k2:9092"),
        ("k1:9092, k2:9092", "k1:9092 k2:9092"),
        ("1@k1:9093,2@k2:9093", "k1:9093 k2:9093"),
        ('["http://es1:9200","http://es2:9200"]', "es1:9200 es2:9200"),
        ("mongodb://app:hunter2@m1:27017,m2:27017/shop?authSource=admin", "m1:27017 m2:27017"),
        ("amqp://app:hunter2@r1/a,amqp://app:hunter2@r2/b", "r1 r2"),
        ("postgres://app:a/b#hunter2@x@pg:5432/shop", "pg:5432"),
        ("redis://:hunter2@cache:6379/0", "cache:6379"),
        ("jdbc:postgresql://pg:5432/shop?password=hunter2", "pg:5432"),
        ("jdbc:sqlserver://ms:1433;user=sa;password=hunter2", "ms:1433"),
        ("jdbc:oracle:thin:app/hunter2@ora:1521:shop", "ora:1521"),
        ("app:hunter2@tcp(my:3306)/shop", "my:3306"),
        ("Server=tcp:ms,1433;User Id=sa;Password=hunter2", "ms:1433"),
        ("Data Source=db;Initial Catalog=shop;Pwd=hunter2", "db"),
        ("host=pg port=5432 user=app password='hunter2 too'", "pg:5432"),
        ("cache:6379,password=hunter2,ssl=false", "cache:6379"),
        ("dns:///api:50051", "api:50051"),
        ("-Xmx1g -Dshop.url=http://api:8080 -Dshop.token=hunter2", "api:8080"),
        ("https://hooks.example.org/services/hunter2", "hooks.example.org:443"),
        ("postgres://hunter2:48213/x@db", "db"),
        ("postgres://hunter2:48213?x@db:5432/shop", "db:5432"),
        ("postgres://app:p@hunter2/48213@db/shop", "db"),
        ("https://hunter2:48213/x@api", "api:443"),
        ("https://hunter2@logs.example.org/42", "logs.example.org:443"),
        ("https://blog.example.org/@hunter2", "blog.example.org:443"),
        ("http://api:8080/users/hunter2@example.org", "api:8080"),
        ("postgres://app:hunter2", ""),
        ("vault://hunter2", ""),
        ("hunter2", ""),
        ("SG.hunter2.aB3", ""),
        ("$2y$10$hunter2", ""),
        ("pa$hunter2", ""),
        ("${UNSET:-hunter2}", ""),
        ("${UNSET:?hunter2}", ""),
        ("48213", ""),
        ("hunter2:48213", ""),
        ("hunter2.doe:48213", ""),
        ("hunter2.van.doe:48213", ""),
        ("queue.example.de:7001", "queue.example.de:7001"),
        ("hunter2@mail.example.org:48213", ""),
        ("hunter2:5432", ""),
        ("db:7001", "db:7001"),
        ("pay:7001", "pay:7001"),
        ("queue.example.org:7001", "queue.example.org:7001"),
        ("queue.live.svc:7001", "queue.live.svc:7001"),
        ("--requirepass hunter2", ""),
        ("db", "db"),
        ("unknown", ""),
        ("12:30", ""),
        ("redis:7", ""),
        ("0.0.0.0:8080", ""),
        ("http://*:8080", ""),
        (":8080", ""),
        ("file:///etc/shop", ""),
        ("unix:///run/db", ""),
    ],
)
def test_an_address_is_found_by_its_value_and_no_password_is_kept(value, addresses):
    found, stored = in_variables(SETTING=value)
    assert found == addresses.split()
    assert not re.search("hunter2|48213", stored)


@pytest.mark.parametrize(
    ("variables", "addresses"),
    [
        ({"DB_HOST": "db", "DB_PORT": "5432", "PORT": "80"}, "db:5432"),
        ({"PGHOST": "db", "PGPORT": "5432"}, "db:5432"),
        ({"DB_HOST": "db", "DB_PORT_A": "1", "DB_PORT_B": "2"}, "db"),
        ({"MAIL_HOST": "mail.example.org", "MAIL_PORT": "25"}, "mail.example.org:25"),
        ({"VIRTUAL_HOST": "shop.example.org", "VIRTUAL_PORT": "80"}, ""),
        ({"REDIS": "redis:6379", "QUEUE": "hunter2:5672", "ADMIN": "admin:48213"}, "redis:6379"),
        ({"AUTH": "auth:7001", "TOKEN": "api:8080"}, "auth:7001 api:8080"),
        ({"DB_LOGIN": "postgres:48213", "DB_PASSWORD": "postgres:48213"}, ""),
        ({"CART_ADDR": "cart:7070", "ZOOKEEPER_CONNECT": "zk:2182"}, "cart:7070 zk:2182"),
        ({"MAIL_HOST": "hunter2", "HOOK_URL": "hunter2"}, ""),
        ({"DB_HOST": "pg.corp.net", "PUBLIC_HOST": "shop.corp.net", "TILL_HOST": "pay"}, "pg.corp.net pay"),
        ({"MAIL_HOST": "smtp", "MAIL_PORT": "25"}, "smtp:25"),
        ({"A": "pg", "B": "6432", "C": "hunter2", "D": "postgres://app:${C}@${A}:${B}/${C}"}, "pg:6432"),
        ({"A_NAME": "postgres", "B": "48213", "C": "${A_NAME}:${B}@db:5432"}, "db:5432"),
        ({"A": "https://hooks.example.org/", "B": "hunter2", "C": "$A$B"}, "hooks.example.org:443 " * 2),
        ({"A": "http://api", "B": "/hunter2", "C": "$A$B"}, "api:80 api:80"),
        ({"A": "d", "DB_HOST": "${A}b"}, "db"),
        ({"AUTH_TOKEN_URL": "http://auth"}, "auth:80"),
        ({"POSTGRES_USER": "postgres", "POSTGRES_PASSWORD": "postgres", "DB_DRIVER": "postgres"}, ""),
        ({"CORS_ORIGIN": "http://web:3000", "NO_PROXY": "db,worker", "DB_IMAGE": "postgres:17"}, ""),
        ({"KAFKA_ADVERTISED_LISTENERS": "PLAINTEXT://kafka:9092"}, ""),
    ],
)
def test_a_name_says_whether_a_value_is_a_host(variables, addresses):
    found, stored = in_variables(**variables)
    assert found == addresses.split()
    assert not re.search("hunter2|48213", stored)


@pytest.mark.parametrize(
    ("command", "addresses"),
    [
        (["celery", "worker", "--broker", "amqp://app:hunter2@rabbit"], "rabbit"),
        (["serve", "--db-host", "db", "--db-port", "5432", "--password", "hunter2"], "db:5432"),
        (["sh", "-c", "mysql -h db -phunter2 && wait-for api:8080"], "db api:8080"),
        (["start", "--port", "8013", "--uri", "file:./etc/flags.json"], ""),
        (["serve", "--listen=api:8080", "--token=hunter2:1234"], ""),
    ],
)
def test_arguments(command, addresses):
    found, stored = read(
        lambda: ((each.name, each.value) for each in command_entries((c, 1) for c in command))
    )
    assert found == addresses.split()
    assert "hunter2" not in stored


@given(st.text("ab1:/@,;=${}()[]-.' ", max_size=40))
def test_any_value_gives_only_well_formed_hosts(value):
    assert not set("@/$= ") & set("".join(in_variables(DB_URL=value)[0]))
