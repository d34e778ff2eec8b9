"""Lets a command take a group of options as one dataclass, so that commands declare what they share only once."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from typer.core import TyperArgument, TyperOption
from typer.models import OptionInfo

_METAVARS = {bool: "", int: "N", float: "NUMBER", Path: "PATH"}
# Typer shows a Python type, such as <str>, beside each argument and beside --help, and has no setting against that.
TyperArgument.display_type = TyperOption.display_type = lambda self, ctx: ""  # type: ignore[method-assign]


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Return a function for Typer, in which each dataclass parameter has given way to its fields."""
    own = signature(function).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)}
    parameters = [p.replace(kind=Parameter.KEYWORD_ONLY) for name, p in own.items() if name not in groups]
    parameters += [parameter for group in groups.values() for parameter in _parameters_of(group)]

    @functools.wraps(function)
    def command(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        function(**given)

    command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    for parameter in parameters:
        _give_metavar(*get_args(parameter.annotation))
    return command


def _parameters_of(group: Any) -> Iterator[Parameter]:
    """A field is annotated as a command's parameter is or, below the command line, has its help in its metadata."""
    for field in dataclasses.fields(group):
        annotation = field.type
        if about := field.metadata:
            flags = [f"--{field.name.replace('_', '-')}"] if field.default is False else []  # with no --no- twin
            annotation = Annotated[field.type, typer.Option(*flags, help=about["help"], rich_help_panel=about["topic"])]
        yield Parameter(field.name, Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)


def _give_metavar(kind: Any = None, option: Any = None) -> None:
    """Show what kind of value an option takes, unless it says so itself."""
    if isinstance(option, OptionInfo) and option.metavar is None:
        while get_args(kind) and get_origin(kind) is not Literal:  # as in list[int] | None
            kind = get_args(kind)[0]
        option.metavar = " | ".join(get_args(kind)) or _METAVARS.get(kind, "TEXT")
