"""Reading config files into a checked Study."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import yaml

from wattmark import paths
from wattmark.errors import UserError
from wattmark.study.config import Study, System
from wattmark.study.messages import validated
from wattmark.study.points import workload_entries

LARGEST_CONFIG_BYTES = 1_000_000
_NO_BREAK_SPACE_AS_SYNTAX = re.compile(rb"^ *([\w.-]+:|-)?\xc2\xa0", re.MULTILINE)
_COLOUR_AS_COMMENT = re.compile(rb"^ +colour: +(#(?:[0-9a-fA-F]{3}){1,2})\b", re.MULTILINE)
_MERGE = "tag:yaml.org,2002:merge"


class _Loader(yaml.SafeLoader):
    """Leaves scalars as typed, for the models to convert: YAML 1.1 would alter 1.10, 010 and `no`."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag == _MERGE or tag.endswith(":null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE:
                line = key.start_mark.line + 1
                if key.value in lines:
                    raise UserError(
                        f"{key.value}: given twice, on lines {lines[key.value]} and {line} of "
                        f"{key.start_mark.name}. Remove or rename one."
                    )
                lines[key.value] = line
        return node


def read_config(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_CONFIG_BYTES:
            raise UserError(f"{path} is larger than {LARGEST_CONFIG_BYTES:,} bytes, so it is no config.")
        if pasted := _NO_BREAK_SPACE_AS_SYNTAX.search(raw := path.read_bytes()):
            line = raw.count(b"\n", 0, pasted.end()) + 1
            raise UserError(
                f"{path}, line {line}: a no-break space, as pasted from a web page. Type a plain one."
            )
        with path.open("rb") as stream:
            content = yaml.load(stream, _Loader)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.reader.ReaderError as error:
        raise UserError(f"{path} is not plain text at byte {error.position}. Save it as UTF-8.") from None
    except yaml.YAMLError as error:
        raise UserError(
            f"{path} is not valid YAML: {' '.join(str(error).split())}. "
            "Indent with spaces, and put text that holds ': ', '{' or '\\' in single quotes."
        ) from None
    if not isinstance(content, dict | None):
        raise UserError(f"{path} should hold `key: value` lines, with a space after each colon.")
    poster = (content or {}).get("poster")
    if (
        isinstance(poster, dict)
        and not poster.get("colour", True)
        and (bare := _COLOUR_AS_COMMENT.search(raw))
    ):
        raise UserError(f"poster.colour: YAML takes # for a comment. Write '{bare[1].decode()}', in quotes.")
    return content or {}


def _merged(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, Mapping)):
        return override
    return base | {key: _merged(base.get(key), value) for key, value in override.items()}


def load_study(config_files: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None) -> Study:
    """The named files, or else this folder's config.yaml, or else the default; then `--config` on top."""
    default = paths.CONFIG if paths.CONFIG.exists() else paths.WORKFLOW / paths.CONFIG
    content: dict[str, Any] = {}
    for path in config_files or [default]:
        content = _merged(content, read_config(path))
    return checked_study(_merged(content, overrides or {}))


def checked_study(content: dict[str, Any]) -> Study:
    study = validated(Study, content)
    study.poster.check_files()
    workload_entries(study, "", System())
    for name, system in (study.systems or {}).items():
        workload_entries(study, name, system)
    return study
