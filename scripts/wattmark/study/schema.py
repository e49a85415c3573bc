"""The config's JSON schema, for editors: `python -m wattmark.study.schema > studies/schema.json`."""

import json
from typing import Any

from pydantic.json_schema import models_json_schema

from wattmark.study.config import Study
from wattmark.workloads.registry import built_in, users_program


def _allow_shorthand(schema: Any) -> Any:
    """Wherever a list goes, so does one value. A section may be left empty."""
    if isinstance(schema, list):
        return [_allow_shorthand(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _allow_shorthand(value) for key, value in schema.items()}
    if schema.get("type") == "array":
        items = schema.pop("items")
        del schema["type"]
        schema["anyOf"] = [items, {"type": "array", "items": items}]
    if schema.get("type") == "object":
        schema["type"] = ["object", "null"]
    return schema


def config_schema() -> dict[str, Any]:
    models: list[Any] = [Study, *(each.options_model for each in (users_program(), *built_in().values()))]
    definitions = models_json_schema([(model, "validation") for model in models])[1]["$defs"]

    def entries(model: type) -> dict[str, Any]:
        sections = {"type": "array", "items": {"$ref": f"#/$defs/{model.__name__}"}}
        return {"anyOf": [sections, {"type": "null"}]}

    study = definitions.pop("Study")
    study["properties"]["workloads"] = {
        "type": "object",
        "properties": {name: entries(workload.options_model) for name, workload in built_in().items()},
        "additionalProperties": entries(users_program().options_model),
    }
    system, program = (definitions[name]["properties"] for name in ("System", "CommandOptions"))
    for section in (system, program):
        section["env"]["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    system["setup"]["anyOf"].append({"type": "array", "items": {"type": "string"}})
    limit = definitions["Limit"]["properties"]
    limit["where"]["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    for key in ("min", "max", "max_power_w"):  # as a contract prints it, such as '480 000'
        limit[key]["anyOf"].append({"type": "string"})
    system["each_node"]["anyOf"].append({"type": "array", "items": {"type": "string"}})
    metrics = program["metrics"]
    metrics["additionalProperties"] = {"anyOf": [metrics["additionalProperties"], {"type": "string"}]}
    del definitions["MetricOptions"]["required"]  # a recipe may give the pattern
    return dict(_allow_shorthand({**study, "$defs": definitions}))


if __name__ == "__main__":
    print(json.dumps(config_schema(), indent=1))
