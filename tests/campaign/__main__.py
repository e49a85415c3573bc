"""A seeded fault campaign: `python tests/campaign --studies 100 --seed 1`. See docs/faults.md."""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tabulate import tabulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from campaign.faults import FAULTS
from campaign.moments import PHASES
from campaign.trial import UNSHARE, trial, undisturbed


def options():
    parser = argparse.ArgumentParser(prog="python tests/campaign", description=__doc__)
    parser.add_argument("--studies", type=int, default=100, help="they take the six faults in turn")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="repeat these studies of the seed")
    parser.add_argument("--at-once", type=int, default=1, help="studies side by side, each with its own node")
    parser.add_argument(
        "--drawing",
        choices=["all", "hit", "none"],
        default="all",
        help="which studies go on past the tables; `hit` is those whose fault falls in the drawing",
    )
    return parser.parse_args()


def tally(verdicts):
    counts = Counter((verdict.fault, verdict.phase) for verdict in verdicts)
    rows = [[fault, *(counts[fault, phase] for phase in PHASES)] for fault in FAULTS]
    rows.append(["all", *(sum(counts[fault, phase] for fault in FAULTS) for phase in PHASES)])
    return tabulate([[*row, sum(row[1:])] for row in rows], ["fault", *PHASES, "all"])


def main():
    asked = options()
    if not os.environ.get("CAMPAIGN_HAS_NAMESPACE"):
        os.execvpe(
            UNSHARE[0], [*UNSHARE, sys.executable, *sys.argv], os.environ | {"CAMPAIGN_HAS_NAMESPACE": "1"}
        )
    root, started_s, verdicts = Path(tempfile.mkdtemp(prefix="wattmark-campaign-")), time.monotonic(), []
    drawn = {"all": [True], "hit": [False, True], "none": [False]}[asked.drawing]
    with multiprocessing.get_context("fork").Pool(asked.at_once) as pool:
        references = dict(zip(drawn, pool.map(partial(undisturbed, root), drawn), strict=True))
        numbers = asked.only or range(1, asked.studies + 1)
        for verdict in pool.imap(partial(trial, root, asked.seed, asked.drawing, references), numbers):
            word = "FAILED" if verdict.complaints else "ok"
            line = f"{verdict.number:3} {word:6} {verdict.fault:17} {verdict.phase:12} {verdict.story}"
            print(line, *verdict.complaints, sep="\n      ", flush=True)
            verdicts.append(verdict)
    failed = sum(bool(verdict.complaints) for verdict in verdicts)
    print(f"\n{tally(verdicts)}\n")
    print(
        f"{len(verdicts) - failed} of {len(verdicts)} studies held, in {time.monotonic() - started_s:.0f} s. "
        f"{sum(verdict.misses for verdict in verdicts)} further fault(s) missed, and were drawn again."
    )
    if not failed:
        shutil.rmtree(root)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
