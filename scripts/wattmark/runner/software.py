"""A series' software: the image's digest, or the versions that a native worker would load."""

import re

from wattmark.files import short_hash
from wattmark.runner.images import ready_image
from wattmark.runner.shell import ask_python, for_tool
from wattmark.study.config import Study, System
from wattmark.study.points import Entry
from wattmark.study.series import Conditions

# Importing a framework takes seconds, and the interpreter may be too old for our own modules.
_LIST_INSTALLED = (
    "import os, sys\n"
    "for folder in filter(os.path.isdir, sys.path): print('\\n'.join(sorted(os.listdir(folder))))"
)


def installed_versions(system: System) -> dict[str, str]:
    found = re.findall(r"^(\w+)-(.+)\.dist-info$", ask_python(system, "-c", _LIST_INSTALLED), re.MULTILINE)
    return {name.lower(): version for name, version in reversed(found)}  # the first on the path wins


def software_conditions(
    study: Study, system: System, entry: Entry, ask_interpreter: bool = True
) -> Conditions:
    """What is unknown or not installed is left out, and so counts as no change."""
    tool = entry.workload.tool(entry.options, study.defaults)
    versions = dict(tool.versions)
    if entry.container is None:
        versions["image"] = "none"
        if tool.distributions and ask_interpreter:
            installed = installed_versions(for_tool(system, tool.name))
            versions |= {name: installed[name] for name in tool.distributions if name in installed}
    elif image := ready_image(entry.container):
        versions["image"] = image.digest
        # They can put the host's libraries in the place of the image's. They may also hold a secret.
        flags = system.container_flags
        versions["container_flags"] = "default" if flags is None else short_hash(flags)
    return {f"{name} of {entry.name} ({tool.name})": version for name, version in versions.items()}
