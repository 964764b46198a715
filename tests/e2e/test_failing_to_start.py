"""What `kgraph up` says when it cannot start."""

import re
import socket

import pytest

from kgraph_platform.processes.running import Running
from tests.e2e.profiles import Profiles, calls
from tests.support.stack import Stack, need_streaming

pytestmark = pytest.mark.slow


@pytest.fixture
def stack(tmp_path):
    need_streaming()
    stack = Stack(tmp_path)
    yield stack
    assert Running.read(stack.home) is None


def test_a_busy_port_is_named_with_its_setting(stack):
    port = stack.variables["KGRAPH_FLINK_PORT"]
    with socket.create_server(("127.0.0.1", int(port))):
        refusal = stack.kgraph("up", exit_code=1).stderr
    assert f"Cannot listen on 127.0.0.1:{port}" in refusal
    assert "KGRAPH_FLINK_PORT" in refusal
    assert not (stack.home / "profile").exists()


def test_a_missing_jdk(stack):
    stack.variables["JAVA_HOME"] = str(stack.folder)
    assert "needs a JDK 17" in stack.kgraph("up", exit_code=1).stderr


def test_a_data_folder_with_an_embedded_graph(stack):
    both = Profiles(stack)
    both.embed(calls(("one", "other")))
    assert "holds an embedded graph" in both.embedded("up", exit_code=1).stderr
    assert both.embedded.deps() == {"one -> other"}
    assert "Only the streaming profile has a job" in both.embedded("job", "deploy", exit_code=1).stderr


def test_a_part_that_fails_is_named_with_the_end_of_its_log(stack):
    stack.variables["KGRAPH_FLINK_OPTIONS"] = '{"taskmanager.numberOfTaskSlots": "many"}'
    failure = stack.run("up", exit_code=1)
    assert re.search("The part '(job|task)manager' failed to start", failure)
    assert "many" in failure
