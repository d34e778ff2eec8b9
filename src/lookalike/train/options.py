"""Check the options of training and of fine-tuning against their annotations and limits. Needs no PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Self

from lookalike.errors import InputError, require


def option(
    default: Any, topic: str, help: str, *, limits: tuple[float, float] | None = None, only_for: str = ""
) -> Any:
    """A field that the command line offers as it stands.

    Args:
        default: None or "auto" where it depends on other options, or on the data.
        topic: The heading under which the command's help lists it.
        help: One sentence.
        limits: A number's least and greatest value.
        only_for: The methods that have this option, with commas between them. By default, all.
    """
    help = f"{only_for}: {help}" if only_for else help
    return field(default=default, metadata={"topic": topic, "help": help, "limits": limits, "only_for": only_for})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of a dataclass whose fields are checked when it is made."""

    def __post_init__(self) -> None:
        pydantic = require("pydantic", "train", "Training")
        for each in fields(self):
            value, bounds = getattr(self, each.name), each.metadata["limits"]
            if value is each.default:
                continue
            wanted: Any = Annotated[each.type, pydantic.Field(ge=bounds[0], le=bounds[1])] if bounds else each.type
            try:
                object.__setattr__(self, each.name, pydantic.TypeAdapter(wanted).validate_python(value))
            except pydantic.ValidationError as error:
                should = error.errors()[0]["msg"].replace("Input", "It", 1)
                limits = f" Its range is {bounds[0]:.10g} to {bounds[1]:.10g}." if bounds else ""
                raise InputError(f"{each.name} is {value!r}. {should}.{limits}") from None

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        known = [each.name for each in fields(cls)]
        if unknown := sorted(set(options) - set(known)):
            raise InputError(f"Unknown option {unknown[0]!r}. The options are: {', '.join(known)}.")
        return cls(**options)
