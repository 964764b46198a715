"""docs/settings.md is current and complete, and its defaults are the real ones."""

import re
import tomllib

import pytest
from pydantic import TypeAdapter

from tests.manual.settings_page import COMMAND, PAGE, PLACEHOLDER, TEMPLATE, render, tables, written_default
from tests.support.manual import PAGES, ROOT, sections
from tests.support.needs import need_module


@pytest.fixture(autouse=True)
def _every_table():
    need_module("confluent_kafka", "streaming")


def settings():
    return {f"{table}.{setting.key}": setting.field for table, rows in tables().items() for setting in rows}


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == render(), f"Run `{COMMAND}`."


def test_every_table_is_on_the_page_once():
    assert sorted(PLACEHOLDER.findall(TEMPLATE.read_text(encoding="utf-8"))) == sorted(tables())
    assert sections().keys() <= PAGES[PAGE.name].anchors


def test_every_setting_has_a_description():
    assert [name for name, field in settings().items() if not field.description] == []


def test_a_default_can_be_copied_into_the_file():
    for name, field in settings().items():
        if written := written_default(field):
            copied = tomllib.loads(f"value = {written}")["value"]
            assert TypeAdapter(field.rebuild_annotation()).validate_python(copied) == field.default, name


def test_every_other_variable_is_on_the_page():
    source = "\n".join(file.read_text(encoding="utf-8") for file in ROOT.glob("kgraph_platform/**/*.py"))
    read = set(re.findall(r'(?:environ\.get\(|envvar=|_host_in\()"([A-Z_]+)"', source))
    assert "KGRAPH_CONFIG" in read
    assert read - set(PAGES[PAGE.name].code) <= {"PATH", "PYTHONPATH"}
