"""Check the options of training and of fine-tuning against their annotations and limits. Needs no PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar, Self

from lookalike.errors import InputError, require


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of a dataclass whose fields are checked when it is made."""

    limits: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """The least and the greatest value of each number."""

    def __post_init__(self) -> None:
        pydantic = require("pydantic", "train", "Training")
        for option in fields(self):
            value, bounds = getattr(self, option.name), self.limits.get(option.name)
            if value is option.default:
                continue
            wanted: Any = Annotated[option.type, pydantic.Field(ge=bounds[0], le=bounds[1])] if bounds else option.type
            try:
                object.__setattr__(self, option.name, pydantic.TypeAdapter(wanted).validate_python(value))
            except pydantic.ValidationError as error:
                should = error.errors()[0]["msg"].replace("Input", "It", 1)
                limits = f" Its range is {bounds[0]:.10g} to {bounds[1]:.10g}." if bounds else ""
                raise InputError(f"{option.name} is {value!r}. {should}.{limits}") from None

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        known = [option.name for option in fields(cls)]
        if unknown := sorted(set(options) - set(known)):
            raise InputError(f"Unknown option {unknown[0]!r}. The options are: {', '.join(known)}.")
        return cls(**options)
