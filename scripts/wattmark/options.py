"""Building blocks of the config models, shared by the study and the workloads."""

import re
import shlex
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

import wattmark

T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=wattmark.describes_options,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_with_values(cls, data: Any) -> Any:
        """A key with no value means the default."""
        if not isinstance(data, dict):
            return data
        for key in (key for key in data if key not in cls.model_fields):
            context = {"key": str(key), "value": data[key], "known": list(cls.model_fields)}
            raise PydanticCustomError("unknown_key", "unknown key {key}", context)
        return {key: value for key, value in data.items() if value is not None}


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _without_repeats(values: list[T]) -> list[T]:
    if not values:
        raise ValueError("an empty list sweeps nothing. Give at least one value, or remove the key")
    return list(dict.fromkeys(values))


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number. Give a whole number")
    return value


def _spelled_out(value: Any) -> Any:
    """Large sizes are typed as 2^28, 2**28 or 4e6."""
    if power := re.fullmatch(r"(\d{1,2}) *(?:\^|\*\*) *(\d{1,2})", str(value)):
        return int(power[1]) ** int(power[2])
    return Decimal(value) if re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d{1,2}", str(value)) else value


def _plain_text(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character. Remove it")
    return text


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:  # a huge count; brackets nested too deep
        raise ValueError(f"{pattern[:200]!r} is not a regular expression ({error}). Mend it") from None
    return pattern


def _splits(arguments: str) -> str:
    try:
        shlex.split(arguments)
    except ValueError as error:
        raise ValueError(f"{str(error).lower()}. Mend the quoting") from None
    return arguments


def _as_a_variables_value(value: Any) -> Any:
    """YAML takes an unquoted {threads} for a section with one empty key."""
    if isinstance(value, dict) and list(value.values()) == [None]:
        return f"{{{next(iter(value))}}}"
    return "" if value is None else value


def matching(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not {what}")
        return text

    return AfterValidator(check)


OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]
Axis = Annotated[OneOrMore[T], AfterValidator(_without_repeats)]
Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1)]
# Each node's command is an argument of one process, and Linux limits the length of those.
NodeCount = Annotated[Count, Field(le=128)]
Large = Annotated[Count, BeforeValidator(_spelled_out)]
Whole = Annotated[int, BeforeValidator(_not_boolean), Field(ge=0)]
Positive = Annotated[float, BeforeValidator(_not_boolean), Field(gt=0)]
Seconds = Annotated[float, BeforeValidator(_not_boolean), Field(gt=0, le=30 * 86400)]
Value = Annotated[str, AfterValidator(_plain_text)]
Arguments = Annotated[Value, AfterValidator(_splits)]
Text = Annotated[str, Field(min_length=1), AfterValidator(_plain_text)]
Pattern = Annotated[Text, AfterValidator(_compiles)]
Lines = Annotated[Value, BeforeValidator(lambda v: "\n".join(map(str, v)) if isinstance(v, list) else v)]
_Variable = Annotated[
    str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable name. Use letters, digits and '_'")
]
Variables = dict[_Variable, Annotated[Value, BeforeValidator(_as_a_variables_value)]]
