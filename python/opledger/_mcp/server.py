"""Serves the tools on standard input and output, with the official SDK."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Mapping
from typing import Any

import anyio
import jsonschema
from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext

from .. import __version__
from .._errors import Error, UsageError
from .._interrupt import outside_stop
from .._table import Table
from . import replies
from .runs import Runs
from .tools import QUESTION_TYPES, READING_TYPES, Command, Tool, make_tools

INSTRUCTIONS = f"""\
opledger reads profiles of deep-learning workloads (PyTorch, JAX, Nsight Systems, AMD, Ascend, TVM), and tells why a \
step is slow, at which line, and what a fix would save. Never read a trace file yourself; they are huge.
Begin with `summary`. Price a change with `whatif`, make it, capture again, and check it with `diff`.
To capture a PyTorch job unchanged, run `opledger profile -o FOLDER -- python train.py` in a shell.
Where an answer suggests `opledger NAME --some-option VALUE`, call the tool NAME, or else `view`, with some_option.
Savings and the real step are predictions. Read the `notes`: they tell of lost data and of doubts.
{replies.NOTICE}"""

# Only an SQL statement can run without end. It would keep every later question waiting.
SQL_SECONDS = 120
ONLY_READS = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


def answer(runs: Runs, command: Command, arguments: Mapping[str, Any]) -> replies.Reply:
    reading = {name: arguments[name] for name in command.options if name in arguments and name in READING_TYPES}
    question = {name: arguments[name] for name in command.options if name in arguments and name in QUESTION_TYPES}
    wants_rows = arguments.get("format") == "json"
    most_rows = min(int(question.get("limit", replies.USUAL_ROWS)), replies.MOST_ROWS)
    # A view's screen chooses its own lines and counts the rest. A list of events has no such end.
    is_list = command.name == "sql" or question.get("raw")
    if wants_rows or is_list:
        question["limit"] = most_rows + 1
    elif "limit" in question:
        question["limit"] = most_rows
    table: Table
    if command.name == "diff":
        table = runs.get(arguments["old"], reading).diff(runs.get(arguments["new"], reading), **question)
    elif command.name == "sql":
        table = runs.get(arguments["path"], reading).sql(arguments["statement"], **question)
    else:
        table = runs.get(arguments["path"], reading).ask(command.name, **question)
    return replies.rows_reply(table, most_rows) if wants_rows or is_list else replies.screen_reply(table)


def checked(tool: Tool, arguments: Mapping[str, Any]) -> Command:
    faults = jsonschema.Draft202012Validator(tool.schema).iter_errors(arguments)
    if fault := jsonschema.exceptions.best_match(faults):
        raise UsageError(f"{fault.path[0] if fault.path else tool.name}: {fault.message}")
    return tool.command_for(arguments)


class Handlers:
    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self._tools = tools
        self._runs = Runs()
        self._turn = threading.Lock()

    async def list_tools(self, _context: ServerRequestContext, _params: object) -> types.ListToolsResult:
        listed = [
            types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=ONLY_READS)
            for tool in self._tools.values()
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(
        self, _context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in self._tools:
            raise MCPError(types.INVALID_PARAMS, f"there is no such tool; there are {', '.join(self._tools)}")
        # Agents often send null for an option that they do not want.
        arguments = {name: value for name, value in (params.arguments or {}).items() if value is not None}
        try:
            reply, failed = await self._answer(checked(self._tools[params.name], arguments), arguments), False
        except (Error, MemoryError) as error:
            reply, failed = replies.error_reply(str(error) or "out of memory"), True
        text = types.TextContent(type="text", text=replies.as_text(reply))
        return types.CallToolResult(content=[text], structured_content=reply, is_error=failed)

    async def _answer(self, command: Command, arguments: Mapping[str, Any]) -> replies.Reply:
        """Works on another thread, so that the server still hears a cancellation, which then stops the library."""
        stop = threading.Event()

        def work() -> replies.Reply:
            outside_stop.set(stop)
            with self._turn:
                return answer(self._runs, command, arguments)

        try:
            with anyio.fail_after(SQL_SECONDS if command.name == "sql" else None):
                reply: replies.Reply = await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
            return reply
        except TimeoutError:
            raise UsageError(f"the statement was stopped after {SQL_SECONDS} s; select fewer ranks or steps") from None
        finally:
            stop.set()


async def serve(tools: Mapping[str, Tool]) -> None:
    handlers = Handlers(tools)
    server = Server(
        "opledger",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def main(program: str) -> None:
    """`program` is the `opledger` command that started this process."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # There is nothing to save, and a traceback helps nobody.
    logging.getLogger("opledger").disabled = True  # Notes are in the replies.
    os.environ["COLUMNS"] = str(replies.SCREEN_WIDTH)
    try:
        tools = make_tools(program)
    except Error as error:
        sys.exit(f"opledger: {error}")
    anyio.run(serve, tools)
