"""`wattmark export`."""

import argparse
from pathlib import Path

from wattmark import paths
from wattmark.study.loading import load_study


def _export(options: argparse.Namespace) -> int:
    from wattmark.sharing.packing import export  # NumPy is slow to load

    target = options.output or Path("wattmark-relative.zip" if options.relative else "wattmark-results.zip")
    systems = [name for names in (*options.systems, *options.system) for name in names.split(",")]
    systems = [name.strip().removeprefix(f"{paths.RESULTS}/").rstrip("/") for name in systems if name.strip()]
    study = load_study(options.configfile)
    print("\n".join(export(study, paths.RESULTS, target, systems, options.relative, options.alias)))
    return 0


def add_to(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("export", help="write one archive of the results, to share")
    add = parser.add_argument
    add("systems", nargs="*", metavar="SYSTEM", help="when absent: all")
    add("--system", action="append", default=[], help=argparse.SUPPRESS)  # as `import` spells it
    add(
        "-o", "--output", type=Path, metavar="FILE", help="when absent: wattmark-results.zip or -relative.zip"
    )
    add("--relative", action="store_true", help="only ratios, for hardware under embargo")
    add("--as", dest="alias", metavar="NAME", help="the one system's name in the archive")
    add("--configfile", type=Path, nargs="+", default=[], help="in place of config.yaml")
    parser.set_defaults(handler=_export)
