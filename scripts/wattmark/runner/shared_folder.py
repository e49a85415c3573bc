"""A user's program on a fleet, whose nodes all run at once from the study's one folder."""

import re

from wattmark.records.model import Record

_NOT_THERE = re.compile(r"no such file|no module named|can(not|'t) open", re.IGNORECASE)


def _is_shared(name: str) -> bool:
    """A file in the study's folder. Python writes its caches whole, by renaming."""
    return name.startswith("./") and not name.endswith("/") and "__pycache__" not in name


def checked_for_sharing(record: Record) -> Record:
    """What a run read back from a shared file may have been another node's, so it gives no number."""
    if record.status == "ok" and (shared := next(filter(_is_shared, record.outputs), None)):
        reason = (
            f"{shared} was written during the run, and every node shares that file. "
            "Have the command write only in the folder that it starts in, with `own_folder: true`."
        )
        return record.model_copy(update={"status": "crashed", "reason": reason, "windows": []})
    if record.status == "crashed" and _NOT_THERE.search(record.reason or ""):
        hint = "(With `each_node` it starts in a folder of its own, so list what it reads under `inputs`.)"
        return record.model_copy(update={"reason": f"{record.reason} {hint}"})
    return record
