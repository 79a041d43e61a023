import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.types import CallToolResult, TextContent

from stanchion import App, Approval
from stanchion.tools.functions import TOOL_NAME
from stanchion.tools.mcp.listing import offered_name
from stanchion.tools.mcp.results import result_value
from stanchion.tools.mcp.secrets import Secrets
from stanchion.tools.mcp.server import McpServer

URL = "http://127.0.0.1/mcp"


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"name": "a__b", "url": URL}, "single underscores"),
        ({"name": "a_", "url": URL}, "single underscores"),
        ({"name": "a" * 33, "url": URL}, "up to 32"),
        ({}, "either command"),
        ({"command": ["x"], "url": URL}, "either command"),
        ({"command": "npx server --key s3cret"}, "list of strings"),
        ({"command": []}, "list of strings"),
        ({"url": "s3cret@host/mcp"}, "starts with http"),
        ({"url": URL, "env": {"A": "b"}}, "env only with a command"),
        ({"url": URL, "headers": {"Authorization": "s3cret\n"}}, "Authorization that no header can hold"),
        ({"command": ["x"], "env": {"KEY": None}}, "not a string, for the variable KEY"),
        ({"url": URL, "credentials": {"A": "s3cret"}}, "function of the Principal"),
        ({"url": URL, "effect": "reed"}, "wrong effect"),
        ({"url": URL, "tools": {"t": {"aproval": Approval()}}}, "keys: effect, approval"),
        ({"url": URL, "tools": {"t": {"lookup": print}}}, 'effect="write"'),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_cause(server, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        App().mcp(**{"name": "srv", **server})

    assert "s3cret" not in str(refusal.value)


def test_a_tool_keeps_what_it_does_not_override_of_its_servers_policy():
    policy, tools = {"effect": "write", "approval": Approval()}, {"a": {"timeout": 5}, "b": {"approval": None}}

    a, b = McpServer(name="srv", url=URL, policy=policy, tools=tools).declaration.tools.values()

    assert (a.effect, a.approval, a.timeout) == ("write", Approval(), 5)
    assert (b.effect, b.approval) == ("write", None)


@given(st.sets(st.text(max_size=80)))
def test_different_tools_get_different_valid_names(tools):
    names = {offered_name("s" * 32, tool) for tool in tools}

    assert len(names) == len(tools) and all(map(TOOL_NAME.fullmatch, names))


@pytest.mark.parametrize(
    ("texts", "structured", "value"),
    [
        (["a", "b"], None, "a\nb"),
        (['{"b": 2,\n "a": 1}'], {"a": 1, "b": 2}, {"a": 1, "b": 2}),
        (["1", "x"], {"result": [1, "x"]}, {"result": [1, "x"]}),
        (["Only the first page."], {"a": 1}, {"structured": {"a": 1}, "text": "Only the first page."}),
    ],
)
def test_text_is_dropped_only_where_it_repeats_the_structured_content(texts, structured, value):
    content = [TextContent(type="text", text=text) for text in texts]

    assert result_value(CallToolResult(content=content, structured_content=structured)) == value


def test_passwords_are_hidden_and_ordinary_settings_are_not():
    server = McpServer(name="db", command=["serve", "postgresql://app:p%40ssword@db/shop"], env={"ROOT": "/data"})

    assert Secrets(server, {}).hide("p@ssword, p%40ssword, /data, app") == "[hidden], [hidden], /data, app"


def test_declaring_a_server_does_not_import_the_library():
    code = "import sys, stanchion; stanchion.App().mcp('a', command=['a']); assert 'mcp' not in sys.modules"

    subprocess.run([sys.executable, "-c", code], check=True)
