"""Imports run one way, and no file outside a workload's folder knows the workload's name."""

import ast
import graphlib
from functools import cache

import pytest

from wattmark import paths

# Lowest first. A module imports from its own part and from the lines above it.
LAYERS = [
    {
        "__init__",
        "__version__",
        "errors",
        "files",
        "host_lists",
        "options",
        "paths",
        "typed_numbers",
        "validation",
        "yaml_text",
    },
    {"plugins", "records", "backends"},
    {"worker", "sensors"},
    {"workloads"},
    {"study", "words"},
    {"runner", "importers"},
    {"results", "workloads.*.importers"},
    {"tables"},
    {"plots", "findings"},
    {"poster", "report", "sharing", "workloads.*.plots"},
    {"workflow", "acceptance"},
    {"commands", "doctor"},
    {"cli"},
    {"boot", "__main__"},
]
HEIGHTS = {part: height for height, parts in enumerate(LAYERS) for part in parts}
# Each is slow to import, and is absent from a vendor's image.
USERS = {"pandas": {"importers"}, "matplotlib": {"plots"}, "snakemake": {"workflow"}}


@cache
def modules():
    """The parsed source, by its module's name inside the package."""
    files = paths.PACKAGE.rglob("*.py")
    return {
        ".".join(path.relative_to(paths.PACKAGE).with_suffix("").parts): ast.parse(path.read_text())
        for path in files
    }


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def own_imports(module):
    for name in imported(modules()[module]):
        if name.startswith("wattmark."):
            name = name.removeprefix("wattmark.")
            parent = name.rpartition(".")[0]
            candidates = (name, f"{name}.__init__", parent, f"{parent}.__init__", "__init__")
            yield next(candidate for candidate in candidates if candidate in modules())


def part_of(module):
    top, *rest = module.split(".")
    return f"workloads.*.{rest[1]}" if top == "workloads" and rest[1:2] in (["plots"], ["importers"]) else top


def test_a_part_imports_only_those_below_it():
    upward = [
        (module, other)
        for module in modules()
        for other in own_imports(module)
        if part_of(other) != part_of(module) and HEIGHTS[part_of(other)] >= HEIGHTS[part_of(module)]
        if HEIGHTS[part_of(other)] > 0
    ]
    assert upward == []


def test_no_import_is_part_of_a_cycle():
    graph = {module: set(own_imports(module)) - {module} for module in modules()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(modules())


@pytest.mark.parametrize("library", USERS)
def test_a_heavy_library_stays_in_its_part(library):
    users = {
        part_of(module)
        for module, tree in modules().items()
        if any(name.split(".")[0] == library for name in imported(tree))
    }
    assert users == USERS[library]


# `command` is left out: it is a plain word, and the config key that makes a workload the user's own.
@pytest.mark.parametrize(
    "name",
    sorted({path.parent.name for path in paths.PACKAGE.glob("workloads/*/declaration.py")} - {"command"}),
)
def test_only_a_workloads_folder_knows_its_name(name):
    def knows(tree):
        texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        return name in texts or any(
            f"{other}.".startswith(f"wattmark.workloads.{name}.") for other in imported(tree)
        )

    knowing = [module for module, tree in modules().items() if knows(tree)]
    assert knowing
    assert [module for module in knowing if not module.startswith(f"workloads.{name}.")] == []
