"""Where things live. Relative paths start at the study's folder, which is the working folder."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
BOOT = PACKAGE / "boot.py"
# A wheel carries the workflow's files inside the package; a clone has them at its root.
IS_CLONE = not (PACKAGE / "bundled").is_dir()
# In a container the package lies directly under /, where parents[1] would raise.
WORKFLOW = PACKAGE.parent.parent if IS_CLONE else PACKAGE / "bundled"

CONFIG = Path("config.yaml")
RESULTS = Path("results")
FIGURES = RESULTS / "figures"
POSTER = RESULTS / "poster.pdf"
POSTER_SOURCE = RESULTS / "poster-source"
REPORT = RESULTS / "report.html"

# Everything below can be deleted between invocations.
SCRATCH = Path(".wattmark")
IMAGES = SCRATCH / "images"
COMPILE_CACHE = SCRATCH / "compiled"
PARSED = SCRATCH / "parsed"
JOBS = SCRATCH / "jobs"
DRAWN = SCRATCH / "drawn"


def from_user(text: str) -> Path:
    """As a shell does: Path.expanduser raises where ~name is no user."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
