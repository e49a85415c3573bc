"""What the lines of a tf_cnn_benchmarks log say, gathered for each run."""

import contextlib
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from wattmark.importers.base import Span
from wattmark.importers.source import iso_stamp
from wattmark.records.model import Vendor
from wattmark.workloads.resnet50.original_log import BATCH_LINE, OUT_OF_MEMORY_LINE, STEP_LINE

LONGEST_LINE = 2000
ZONE_STEP_S = 1800
LONGEST_WARM_UP_S = 600

_STAMP = r"\[?(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)\]?:?\s"
# What `ts`, `docker logs -t`, `mpirun --tag-output`, `srun -l` and absl put before a line.
_PREFIX = re.compile(
    rf"\s*(?:{_STAMP})?\s*(?:\[[\d, ]+\]\s*<std\w+>:|\d+:\s)?"
    r"(?:INFO:tensorflow:|I\d{4} [^\]]{1,80}\])?\s*"
)
_HEADER = re.compile(
    r"(tensorflow|model|dataset|mode|batch size|num batches|devices|data format|optimizer|variables"
    r"|allreduce|staged vars):\s+(.*\S)"
)
_TOTAL = re.compile(r"total images/sec: (\d+[.,]\d\d)")  # with fewer decimals, the line was cut
_STEP_STAMP = re.compile(r"\s(1\d{9}(?:\.\d+)?)\s*$")  # which Lambda's fork adds
_GPU = re.compile(r"Creat(?:ed|ing) (?:TensorFlow )?device.*?name: ([^,]+), pci bus id: ([\w:.]+)", re.I)
_NO_GPU = re.compile(r"skipping registering gpu devices|failed call to (?:cu|hip)init")
_ERROR = re.compile(r"[\w.]*(?:Error|Exception): |Segmentation fault|Aborted|Killed|F tensorflow/")
# A shell quotes the command that a signal ended, which may be the run before.
_SIGNALLED = re.compile(r"\d (killed|terminated|aborted|segmentation fault|bus error)\b")
_FLAG_ON = re.compile(r"--(use_fp16|xla)(?:_compile)?(?:=[\"']?(?:true|t|1)\b|(?![\w=]| +false))")


@dataclass
class RunLog:
    header: dict[str, str] = field(default_factory=dict)  # by its key in lower case
    batch_size: int | None = None
    gpus: dict[str, str] = field(default_factory=dict)  # PCI address to name
    vendor: Vendor | None = None
    found_no_gpu: bool = False
    commands: list[list[str]] = field(default_factory=list)  # the flags that are on, in each one echoed
    has_compiled: bool = False
    step_lines: list[str] = field(default_factory=list)
    steps: list[tuple[float, bool] | None] = field(default_factory=list)  # when each ended, and if local
    losses: list[float] = field(default_factory=list)
    totals: list[float] = field(default_factory=list)
    out_of_memory: str | None = None
    error: str | None = None
    first_stamp_s: float | None = None
    wall_clock_s: float | None = None  # TensorFlow's last stamp before the steps

    def feed(self, line: str, stamp: tuple[float, bool] | None) -> None:
        lower = line.lower()
        if step := STEP_LINE.match(lower):
            with contextlib.suppress(ValueError):
                self.losses.append(float(step[3]))
            own = _STEP_STAMP.search(line)
            self.step_lines.append(" ".join(lower.split()))
            self.steps.append((float(own[1]), False) if own else stamp)
        elif header := _HEADER.match(lower):
            self.header.setdefault(header[1], header[2])
        elif batch := BATCH_LINE.match(lower):
            self.batch_size = int(batch[1])
        elif total := _TOTAL.match(lower):
            self.totals.append(float(total[1].replace(",", ".")))
        elif gpu := _GPU.search(line):
            self.gpus[gpu[2]] = gpu[1]
            self.vendor = "nvidia" if "compute capability" in lower else self.vendor
        elif OUT_OF_MEMORY_LINE.search(line):
            self.out_of_memory = line[:300].strip()
        elif _ERROR.match(line):
            self.error = line[:300].strip()
        elif "tf_cnn_benchmarks.py " in f"{lower} " and not _SIGNALLED.search(lower):
            self.commands.append(_FLAG_ON.findall(lower))
        self.found_no_gpu |= bool(_NO_GPU.search(lower))
        self.has_compiled |= "compiled cluster using xla" in lower
        if "successfully opened dynamic library" in lower and re.search("hip|rocblas|miopen", lower):
            self.vendor = "amd"
        if stamp:
            self.first_stamp_s = self.first_stamp_s or stamp[0]
            self.wall_clock_s = stamp[0] if stamp[1] and not self.steps else self.wall_clock_s

    def _has_flag(self, flag: str) -> bool:
        """One that is absent says nothing: the line may go on."""
        return bool(self.commands) and all(flag in flags for flags in self.commands)

    @property
    def precision(self) -> str | None:
        return "fp16" if self._has_flag("use_fp16") else None

    @property
    def xla(self) -> bool | None:
        return self.has_compiled or self._has_flag("xla") or None

    def _steps_s(self) -> float:
        """From the first stamped step line to the last, by the tool's own rate."""
        pairs = zip(self.step_lines, self.steps, strict=True)
        numbers = [int(line.split()[0]) for line, stamp in pairs if stamp]
        batch, rate = re.match(r"\d+", self.header.get("batch size", "")), max(self.totals, default=0)
        return (numbers[-1] - numbers[0]) * int(batch[0]) / rate if batch and rate else 0

    def span(self) -> Span | None:
        stamps = [stamp for stamp in self.steps if stamp]
        # A pipe holds lines back, and they are then stamped all together. Stamps may be in whole seconds.
        if len(stamps) < 2 or stamps[-1][0] - stamps[0][0] <= max(0, 0.8 * self._steps_s() - 1):
            return None
        (start_s, is_local), offset_s = stamps[0], None
        if self.wall_clock_s and not is_local:
            # The two clocks differ by the zone and the warm-up.
            zone_s = round((self.wall_clock_s - start_s + LONGEST_WARM_UP_S / 2) / ZONE_STEP_S) * ZONE_STEP_S
            warm_up_s = start_s + zone_s - self.wall_clock_s
            offset_s = zone_s if -2 <= warm_up_s <= LONGEST_WARM_UP_S and abs(zone_s) <= 14 * 3600 else None
        return Span(start_s, stamps[-1][0], is_local, offset_s)

    def started_at(self) -> datetime | None:
        span = self.span()
        seconds = span.start_s if span else self.first_stamp_s
        return datetime.fromtimestamp(seconds, UTC) if seconds else None


def run_logs(text: str) -> list[RunLog]:
    groups: list[list[tuple[str, tuple[float, bool] | None]]] = [[]]
    has_header = has_ranks = has_steps = has_total = False
    ended_at = 0  # what follows a run's own last line is the next one's start-up
    for whole in text.splitlines():
        prefix = _PREFIX.match(whole[:LONGEST_LINE])
        assert prefix
        line = whole[prefix.end() : LONGEST_LINE]
        lower = line.lower()
        if re.match(r"tensorflow:\s+\d", lower):
            if has_header and (has_steps or not has_ranks):
                groups[-1:] = [groups[-1][:ended_at], groups[-1][ended_at:]]
                has_ranks = has_steps = has_total = False
            has_header = True
        # Ranks may all print their first line before any prints the rest.
        has_ranks = "horovod" in lower if lower.startswith(("devices:", "variables:")) else has_ranks
        has_ranks |= lower.startswith("tensorflow:")
        has_steps |= "images/sec" in lower
        groups[-1].append((line, iso_stamp(prefix[1] or "")))
        is_total = bool(_TOTAL.match(lower))
        is_own = _HEADER.match(lower) or "images/sec" in lower or lower.startswith("running warm up")
        if is_total or (not has_total and (is_own or _ERROR.match(line) or OUT_OF_MEMORY_LINE.search(line))):
            ended_at = len(groups[-1])
        has_total |= is_total
    logs = [RunLog() for _ in groups]
    for log, lines in zip(logs, groups, strict=True):
        for line, stamp in lines:
            log.feed(line, stamp)
    return logs
