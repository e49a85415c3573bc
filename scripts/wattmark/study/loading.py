"""Reading config files into a checked Study."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wattmark import paths
from wattmark.errors import UserError
from wattmark.study.config import Study, System
from wattmark.study.points import workload_entries
from wattmark.validation import suggest, validated
from wattmark.yaml_text import parse_yaml, read_once, yaml_section

_COLOUR_AS_COMMENT = re.compile(rb"^ +colour: +(#(?:[0-9a-fA-F]{3}){1,2})\b", re.MULTILINE)


def read_config(path: Path) -> dict[str, Any]:
    raw = read_once(path)
    content = yaml_section(raw, path)
    poster, bare = content.get("poster"), _COLOUR_AS_COMMENT.search(raw)
    if bare and isinstance(poster, dict) and not poster.get("colour", True):
        raise UserError(f"poster.colour: YAML takes # for a comment. Write '{bare[1].decode()}', in quotes.")
    return content


def _merged(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, Mapping)):
        return override
    return base | {key: _merged(base.get(key), value) for key, value in override.items()}


def read_overrides(settings: Sequence[str]) -> dict[str, Any]:
    """The words after --config. A value is YAML, as in a config file."""
    overrides: dict[str, Any] = {}
    for setting in settings:
        key, has_value, text = setting.partition("=")
        if not (key and has_value):
            raise UserError(
                f"--config takes KEY=VALUE, such as repeats=5, and got {setting!r}. "
                "Write no spaces around the =, and put a target before --config."
            )
        if "." in key:
            top, *inner = key.split(".")
            nested = "".join(f"{{{part}: " for part in inner) + text + "}" * len(inner)
            setting = shlex.quote(f"{top}={nested}")
            raise UserError(f"--config takes no dots in a key. Write --config {setting}")
        unquoted = text.strip("'\"")  # as Snakemake does
        overrides = _merged(overrides, {key: parse_yaml(os.fsencode(unquoted), f"--config {key}")})
    return overrides


def load_study(config_files: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None) -> Study:
    return study_from([read_config(path) for path in config_files], overrides or {})


def study_from(contents: Sequence[dict[str, Any]], overrides: Mapping[str, Any]) -> Study:
    """What the named files hold, or else this folder's config.yaml or the default; then `--config` on top."""
    default = paths.CONFIG if paths.CONFIG.exists() else paths.WORKFLOW / paths.CONFIG
    merged: dict[str, Any] = {}
    for content in contents or [read_config(default)]:
        merged = _merged(merged, content)
    return checked_study(_merged(merged, overrides))


def checked_study(content: dict[str, Any]) -> Study:
    study = validated(Study, content)
    study.poster.check_files()
    workloads = {entry.name for entry in workload_entries(study, "", System())}
    for limit in study.accept:
        for key, name, known in (
            ("workload", limit.workload, workloads),
            ("system", limit.system, study.systems),
        ):
            if name and known and name not in known:
                raise UserError(f"accept.{key}: the study has none named {name!r}. {suggest(name, known)}")
    base, named = study.baseline, study.systems or {}
    if base and named and base not in named and not (paths.RESULTS / base).is_dir():  # it may be an import
        raise UserError(f"baseline: the study has no system named {base!r}. {suggest(base, named)}")
    for name, system in (study.systems or {}).items():
        workload_entries(study, name, system)
    return study
