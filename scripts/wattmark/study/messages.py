"""Turning pydantic's errors into one message that names the key and the fix."""

import difflib
import typing
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from wattmark.errors import UserError

ModelT = TypeVar("ModelT", bound=BaseModel)

_EXPECTED = {
    "model_type": "a section of `key: value` lines",
    "dict_type": "a section of `key: value` lines",
    "string_type": "text (in quotes if it holds { or [)",
    "string_too_short": "some text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def suggest(name: str, known: typing.Iterable[str]) -> str:
    choices = sorted(known)
    close = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(choices)}."


def validated(model: type[ModelT], data: Any, prefix: str = "") -> ModelT:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        # A misspelt key also shows as a missing one, and is the better clue.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
    key = ".".join(filter(None, [prefix, *path])) or "the config"
    if error["type"] == "extra_forbidden" and path[-1][:1].isdigit() and error["input"] is None:
        problem = "unknown key. Inside { }, a comma ends a value: put a number that has one in quotes."
    elif error["type"] == "extra_forbidden":
        problem = f"unknown key. {suggest(path[-1], _section_at(model, path[:-1]).model_fields)}"
    elif error["type"] == "missing":
        problem = "missing. Add it."
    elif error["type"] == "value_error":
        problem = f"{error['ctx']['error']}."
    else:
        expected = _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Input should be ")
        problem = f"{str(error['input'])[:60]!r} will not do. It should be {expected}."
    raise UserError(f"{key}: {problem}")


def _section_at(model: type[BaseModel], path: list[str]) -> type[BaseModel]:
    is_name = False  # the part after `systems` is the user's, whatever it spells
    for part in path:
        if not is_name:
            model = _model_within(model.model_fields[part].annotation) or model
        is_name = not is_name and part == "systems"
    return model


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if not (arguments := typing.get_args(annotation)):
        return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_model_within, arguments)), None)
