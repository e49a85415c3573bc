"""Time and peak memory of importing a day of nvidia-smi samples: 8 GPUs at 10 Hz, generated here.

python benchmarks/importing.py [HOURS]
"""

import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from random import Random

GPUS, RATE_HZ, START_S = 8, 10, 1_767_225_600
HEADER = (
    "timestamp, index, name, utilization.gpu [%], temperature.gpu, clocks.current.sm [MHz], power.draw [W]"
)


def write_power_log(path: Path, hours: float) -> None:
    random = Random(1)
    cells = [
        f"Invented GPU, 99 %, {random.randint(60, 80)}, 1980 MHz, {random.uniform(200, 400):.2f} W\n"
        for _ in range(20_000)
    ]
    stamps = [
        f".{1000 * tick // RATE_HZ + 2 * gpu:03}, {gpu}, " for tick in range(RATE_HZ) for gpu in range(GPUS)
    ]
    with path.open("w") as stream:
        print(HEADER, file=stream)
        for second in range(int(3600 * hours)):
            clock = f"{datetime.fromtimestamp(START_S + second, UTC):%Y/%m/%d %H:%M:%S}"
            rows = zip(stamps, random.choices(cells, k=len(stamps)), strict=True)
            stream.write("".join(clock + stamp + rest for stamp, rest in rows))


def write_training_log(path: Path, hours: float) -> None:
    """One run that lasts nearly as long as the power log."""
    devices = [f"/gpu:{index}" for index in range(GPUS)]
    lines = ["TensorFlow:  1.15", "Model:       resnet50", "Mode:        training"]
    lines += [f"Batch size:  {64 * GPUS} global", "             64 per device", f"Devices:     {devices}"]
    lines += [
        f"{step}\timages/sec: 2400.0 +/- 0.1 (jitter = 0.1)\t7.9 {START_S + int(35 * hours * step)}"
        for step in range(1, 101)
    ]
    path.write_text("\n".join([*lines, "total images/sec: 2400.00\n"]))


def measure(name: str, folder: Path, *arguments: str) -> None:
    started_s = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "wattmark", "import", *arguments], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The import failed.")
    print(
        f"{name}: {time.monotonic() - started_s:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
        f"{usage.ru_maxrss * 1024 / 1e6:.0f} MB at the peak\n"
    )


def main(hours: float) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_power_log(folder / "power.csv", hours)
        write_training_log(folder / "train.log", hours)
        size_mb = (folder / "power.csv").stat().st_size / 1e6
        print(f"{int(3600 * hours) * RATE_HZ * GPUS:,} rows, {size_mb:.0f} MB; 300 W a GPU on average\n")
        measure("Alone", folder, "power.csv", "--system", "a")
        measure(
            "With a training log", folder, "train.log", "power.csv", "--system", "b", "--utc-offset-h", "0"
        )


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 24)
