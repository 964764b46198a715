"""The tutorial, and every other page that shows a session, followed from top to bottom in an empty folder.

A `shellsession` block is typed, and must print what it shows, where `...` stands for any text. A block that
starts with a comment such as `# shop/compose.yaml` is saved as that file, and a `diff` block is applied.
"""

import doctest
import os
import re
import shlex
import subprocess
from pathlib import Path
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from kgraph_platform.cli.main import main
from tests.support.manual import PAGES
from tests.support.needs import need_program

pytestmark = pytest.mark.slow

SESSIONS = {name: page for name, page in PAGES.items() if page.blocks("shellsession")}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
STEP = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|//) ([\w./-]+\.\w+)\n")
# Dates, times, trace ids, commits, and the hashes in sources' names.
VARYING = re.compile(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d|\b[0-9a-f]{7,40}\b")


class Terminal:
    """Runs `kgraph` in this process, which is quicker, and any other program in a shell."""

    exit_code = 0

    def type(self, line):
        program, *arguments = shlex.split(line, comments=True)
        if line == "echo $?":
            output, self.exit_code = f"{self.exit_code}\n", 0
            return output
        assert self.exit_code == 0, f"the command before `{line}` failed"
        if program == "cd":
            os.chdir(*arguments)
        elif program == "export":
            os.environ.update(argument.split("=", 1) for argument in arguments)
        elif program == "kgraph":
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            self.exit_code = result.exit_code
            return result.output
        else:
            return subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout
        return ""


def follow(page):
    """Yields each command, the output that the page shows, and the real output."""
    terminal = Terminal()
    for language, block in BLOCK.findall(page.text):
        if language == "shellsession":
            yield from ((line, shown, terminal.type(line)) for line, shown in STEP.findall(block))
        elif language == "diff":
            subprocess.run(["git", "apply", "-p0"], input=block, text=True, check=True)
        elif name := FILE_NAME.match(block):
            Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(name[1]).write_text(block, encoding="utf-8")
    assert terminal.exit_code == 0


@pytest.mark.parametrize("page", SESSIONS.values(), ids=SESSIONS)
def test_each_command_prints_what_the_page_shows(page, tmp_path, monkeypatch):
    need_program("git", "git")
    monkeypatch.chdir(tmp_path)
    author = {
        f"GIT_{role}_{part}": "reader" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
    }
    with patch.dict(os.environ, author, GIT_CONFIG_GLOBAL=os.devnull):
        os.environ.pop("KGRAPH_HOME", None)
        for line, shown, printed in follow(page):
            masked = VARYING.sub("*", shown), VARYING.sub("*", printed)
            assert doctest.OutputChecker().check_output(*masked, doctest.ELLIPSIS), f"$ {line}\n{printed}"
