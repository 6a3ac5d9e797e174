"""The tools and their schemas, made from the command's own table and from the types of the package's keywords."""

import collections.abc
import json
import re
import subprocess
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .. import __version__
from .._errors import Error, UsageError
from .._run import Run, load

Schema = dict[str, Any]

# Each tool takes room in an agent's context, so only the commonest questions have their own. The other views share one.
OWN_TOOLS = ("summary", "whatif", "diff", "sql")
SHARED_TOOL = "view"

QUESTION_TYPES, READING_TYPES = typing.get_type_hints(Run.ask), typing.get_type_hints(load)
# How much of the machine to use is not the agent's to choose.
WITHHELD = ("threads", "max_memory")

PATHS = {
    "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 1}],
    "description": "a profile, a folder of them, a glob, or a list of those; absolute paths are safest",
}
OPERANDS: dict[str, dict[str, Schema]] = {
    "diff": {"old": PATHS, "new": PATHS},
    "sql": {
        "statement": {"type": "string", "description": "one SELECT; `SELECT * FROM events LIMIT 1` shows columns"},
        "path": PATHS,
    },
}
FORMAT = {
    "enum": ["table", "json"],
    "description": "table (default): the screen, mostly per step, with units and short names; "
    "json: exact rows in nanoseconds, with full names",
}


@dataclass(frozen=True)
class Command:
    name: str
    brief: str
    details: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Schema
    commands: Mapping[str, Command]

    def command_for(self, arguments: Mapping[str, Any]) -> Command:
        """The command that valid `arguments` ask for. An option that it would pass over is refused."""
        command = self.commands[arguments.get(SHARED_TOOL, self.name)]
        for name in arguments:
            if name not in (*command.options, *self.schema["required"], "format"):
                raise UsageError(f"{command.name} has no option {name}; it takes {', '.join(command.options)}")
        return command


def _value_schema(annotation: Any) -> Schema:
    """The simplest JSON for a keyword's type. A list of numbers is given as text, since that also has ranges."""
    kinds = typing.get_args(annotation) or (annotation,)
    if bool in kinds:
        return {"type": "boolean"}
    if float in kinds:
        return {"type": "number"}
    if int in kinds:
        return {"type": ["string", "integer"]} if str in kinds else {"type": "integer", "minimum": 1}
    if any(typing.get_origin(kind) is collections.abc.Iterable for kind in kinds):
        return {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
    return {"type": "string"}


def _schema(operands: Mapping[str, Schema], commands: Iterable[Command], options: Mapping[str, Schema]) -> Schema:
    taken = {name for command in commands for name in command.options}
    return {
        "type": "object",
        "properties": {**operands, **{name: options[name] for name in options if name in taken}, "format": FORMAT},
        "required": list(operands),
        "additionalProperties": False,
    }


def _shared_description(commands: Iterable[Command]) -> str:
    commands = list(commands)
    usual = [name for name in commands[0].options if sum(name in each.options for each in commands) > len(commands) / 2]
    lines = [f"Ask one of these views of a deep-learning profile. Most take {', '.join(usual)}."]
    for command in commands:
        own = [name for name in command.options if name not in usual]
        lines.append(f"- {command.name}: {_describe(command)}" + (f" Also takes {', '.join(own)}." if own else ""))
    return "\n".join(lines)


def _describe(command: Command) -> str:
    """Its help, without what that says about writing a file, which no tool does."""
    sentences = re.split(r"(?<=\.)\s+", command.details)
    return " ".join([f"{command.brief}.", *(each for each in sentences if not {"-o", "--output"} & set(each.split()))])


def make_tools(program: str) -> dict[str, Tool]:
    described = json.loads(subprocess.check_output([program, "describe", "json"], stdin=subprocess.DEVNULL))
    if described["version"] != __version__:
        raise Error(f"the command is version {described['version']} and the package {__version__}; install one version")
    types = QUESTION_TYPES | READING_TYPES
    options = {
        name: _value_schema(types[name]) | {"description": ": ".join(filter(None, (each["value"], each["help"])))}
        for each in described["options"]
        if (name := each["name"].replace("-", "_")) in types and name not in WITHHELD
    }
    commands = {
        each["name"]: Command(
            each["name"],
            each["brief"],
            each["details"],
            tuple(name for option in each["options"] if (name := option.replace("-", "_")) in options),
        )
        for each in described["commands"]
        if each["is_view"] or each["name"] in OWN_TOOLS
    }
    tools = {}
    for name in OWN_TOOLS:
        command = commands.pop(name)
        schema = _schema(OPERANDS.get(name, {"path": PATHS}), [command], options)
        tools[name] = Tool(name, f"From a deep-learning profile: {_describe(command)}", schema, {name: command})
    schema = _schema(
        {SHARED_TOOL: {"type": "string", "enum": list(commands)}, "path": PATHS}, commands.values(), options
    )
    tools[SHARED_TOOL] = Tool(SHARED_TOOL, _shared_description(commands.values()), schema, commands)
    return tools
