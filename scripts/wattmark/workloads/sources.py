"""A digest of what the code does in a run: the source that it uses, of Wattmark and of a plugin.

Comments, docstrings, formatting, the names and places of modules, and how results are shown do not count.
"""

import ast
import contextlib
import functools
import hashlib
import json
import re
import sys
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from wattmark import paths
from wattmark.files import short_hash, write_by_rename
from wattmark.workloads.base import Options, Place, Settings, Target, Workload
from wattmark.workloads.worker_launch import package_of

_WORKER_SIDE = ("workloads", "worker", "backends")
_LAUNCHERS = "wattmark.runner.launch"  # they set variables and a container's flags
_OWN_IMPORT = re.compile(r"^ *(from|import) wattmark\b.*\n", re.MULTILINE)
_OF_PRESENTING = {"title", "description", "rank", "plots", "plots_module", "poster_plots", "preferred"}
_PLOTS_FILE = "plots.py"


class _Parsed(NamedTuple):
    code: str
    imports: frozenset[str]  # relative ones keep their dots
    strings: frozenset[str]


def _is_of_presenting(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in _OF_PRESENTING


def _parse(source: bytes) -> _Parsed:
    tree, imports, strings = ast.parse(source), set[str](), set[str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            node.body = [part for part in node.body if not _is_of_presenting(part)]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
            node.value = "" if node.value.startswith("wattmark.") else node.value
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (f"{node.module}." if node.module else "")
            imports |= {origin + alias.name for alias in node.names}
        elif isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
    return _Parsed(_OWN_IMPORT.sub("", ast.unparse(tree)), frozenset(imports), frozenset(strings))


@functools.cache
def _parser_version() -> bytes:
    return sys.version.encode() + Path(__file__).read_bytes()


@functools.cache
def _parsed(source: bytes) -> _Parsed:
    """Kept on disk by content, since every job would spend a third of a second on the same files."""
    kept = paths.PARSED / hashlib.sha256(_parser_version() + source).hexdigest()
    with contextlib.suppress(OSError, ValueError, TypeError):
        code, imports, strings = json.loads(kept.read_bytes())
        return _Parsed(code, frozenset(imports), frozenset(strings))
    parsed = _parse(source)
    with contextlib.suppress(OSError):
        write_by_rename(kept, json.dumps(parsed, default=sorted).encode(), is_durable=False)
    return parsed


def _read(file: Path) -> tuple[str, frozenset[str], list[Path]]:
    """Its content, its imports, and the files beside it that it names, such as kernels."""
    if file.suffix == ".py":
        code, imports, strings = _parsed(file.read_bytes())
    else:
        code, imports = file.read_text(encoding="utf-8"), frozenset()
        strings = frozenset(code.split('"')[1::2])
    named = [
        other
        for other in file.parent.iterdir()
        if other.name in strings
        or other.stem == file.stem
        or (other.stem in strings and "importlib" in imports)  # imported by name, when chosen
    ]
    return code, imports, [part for at in named for part in (at.glob("*.h") if at.is_dir() else [at])]


def _file_of(name: str, packages: dict[str, Path]) -> tuple[str, Path] | None:
    """The module that holds this dotted name, and its file, if it lies in one of the packages."""
    for package, root in packages.items():
        if not f"{name}.".startswith(f"{package}."):
            continue
        parts = name.removeprefix(package).split(".")[1:] if root.name == "__init__.py" else []
        for count in range(len(parts), 0, -1):
            path = root.parent.joinpath(*parts[:count])
            for file in (path.with_suffix(".py"), path / "__init__.py"):
                if file.is_file():
                    return ".".join([package, *parts[:count]]), file
        return package, root
    return None


class Sources:
    """The files as they are now. Make another to see an upgrade in the middle of a sweep."""

    def __init__(self) -> None:
        self._read = functools.cache(_read)
        self.digest = functools.cache(self._digest)

    def _digest(self, *modules: str) -> str:
        """Of these modules, and of all that they use of the worker's side and of their own packages."""
        packages = {f"wattmark.{name}": paths.PACKAGE / name / "__init__.py" for name in _WORKER_SIDE}
        packages[_LAUNCHERS] = paths.PACKAGE.joinpath(*_LAUNCHERS.split(".")[1:]).with_suffix(".py")
        packages |= dict(package_of(module) for module in modules if not module.startswith("wattmark."))
        waiting, contents = [_file_of(module, packages) for module in modules], dict[Path, str]()
        while waiting:
            if not (found := waiting.pop()):
                continue
            module, file = found
            if file in contents or file.name == _PLOTS_FILE or file.suffix not in (".py", ".c", ".h"):
                continue
            contents[file], imports, named = self._read(file)
            parent = module if file.name == "__init__.py" else module.rpartition(".")[0]
            waiting += [_file_of(resolve_name(name, parent), packages) for name in imports]
            waiting += [(f"{parent}.{other.stem}", other) for other in named]
        return short_hash(sorted(contents.values()))


def worker_digest(
    workload: Workload[Any], options: Options, settings: Settings, target: Target, sources: Sources
) -> str:
    """The same in any folder and on any host."""
    nowhere = Path("/nowhere")
    place = Place("python", "sh", nowhere, nowhere, target.vendor, nowhere, tuple(range(settings["devices"])))
    launched = workload.launch(options, settings, place).modules
    # The declaration counts too, since it builds the worker's arguments and variables, and reads its output.
    return sources.digest(type(workload).__module__, _LAUNCHERS, *launched)
