"""A program written against a release keeps working: every command, flag, route, name and parameter is still there.

`surface.txt` lists what the last release's docs offered. Only a release replaces it.
"""

import dataclasses
import inspect
import pkgutil
import re
from pathlib import Path

import pytest
import typer.main

from lookalike import Gallery
from lookalike.cli.app import build_app
from lookalike.server.app import create_app
from lookalike.server.settings import Settings

LINES = set(Path(__file__).with_name("surface.txt").read_text().splitlines())
COMMANDS = {line for line in LINES if line.startswith("$")}
NAMES = {line for line in LINES if line.startswith("lookalike")}
ROUTES = LINES - COMMANDS - NAMES


def test_every_command_and_flag():
    offered = set()
    for name, command in typer.main.get_command(build_app()).commands.items():
        flags = [flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)]
        offered |= {f"$ {name}", *(f"$ {name} {flag}" for flag in flags)}
    assert COMMANDS and COMMANDS - offered == set()


def test_every_route_and_field(model):
    description, offered = create_app(Gallery(model=model), Settings()).openapi(), set()

    def fields(schema):
        if "$ref" in schema:
            return fields(description["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
        return [*schema.get("properties", ()), *(name for option in schema.get("anyOf", ()) for name in fields(option))]

    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            names = [parameter["name"] for parameter in operation.get("parameters", ())]
            for body in operation.get("requestBody", {}).get("content", {}).values():
                names += fields(body["schema"])
            offered |= {f"{method.upper()} {path}", *(f"{method.upper()} {path} {name}" for name in names)}
    assert ROUTES and ROUTES - offered == set()


def is_offered(line):
    name, parameter, position = re.fullmatch(r"([\w.]+)(?:\((\w+)(?: at (\d+))?\))?", line).groups()
    owner_name, _, last = name.rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    if not parameter:
        fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
        return hasattr(owner, last) or last in {field.name for field in fields} | set(inspect.get_annotations(owner))
    parameters = inspect.signature(getattr(owner, last)).parameters
    if parameter not in parameters or parameters[parameter].kind is inspect.Parameter.POSITIONAL_ONLY:
        return False
    is_positional = parameters[parameter].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD
    return position is None or (is_positional and list(parameters).index(parameter) == int(position))


def test_every_name_and_parameter():
    assert NAMES and sorted(line for line in NAMES if not is_offered(line)) == []


def test_no_new_parameter_is_required():
    for name in {line.partition("(")[0] for line in NAMES if "(" in line}:
        for parameter in inspect.signature(pkgutil.resolve_name(name)).parameters.values():
            if parameter.default is parameter.empty and parameter.name != "self":
                assert any(re.match(rf"{name}\({parameter.name}\b", line) for line in NAMES), (name, parameter.name)


@pytest.mark.parametrize(
    "gone", ["Gallery.forget", "Gallery.add(name)", "Gallery.add(label at 2)", "results.Example.x"]
)
def test_the_check_notices_a_break(gone):
    assert not is_offered(f"lookalike.{gone}")
