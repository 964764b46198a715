"""`kgraph mcp` in a process of its own, asked through the SDK's client."""

import json
import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal


class Assistant:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def __call__(self, tool, **arguments):
        """The client holds each answer to the tool's output schema."""
        reply = self.portal.call(self.client.call_tool, tool, arguments)
        assert not reply.is_error, reply.content
        assert json.loads(reply.content[0].text) == reply.structured_content
        return reply.structured_content

    def failure(self, tool, **arguments):
        reply = self.portal.call(self.client.call_tool, tool, arguments)
        assert reply.is_error, reply.content
        return json.loads(reply.content[0].text)


@contextmanager
def assistant_of(kgraph, folder):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "kgraph_platform", "mcp"],
        env=os.environ | kgraph.variables,
        cwd=folder,
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Assistant(portal, client)
