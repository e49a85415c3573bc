"""`together N ARGUMENT...` runs two commands, the first of N words, until both succeed or one fails."""

import os
import subprocess
import sys
import time

# For the rank that failed first to say why, if another node noticed and ended before it.
GRACE_S = 3.0
LOOK_PERIOD_S = 0.05


def main() -> int:
    split = 2 + int(sys.argv[1])
    processes = [subprocess.Popen(argv) for argv in (sys.argv[2:split], sys.argv[split:])]
    status = os.waitstatus_to_exitcode(os.wait()[1]) or os.waitstatus_to_exitcode(os.wait()[1])
    deadline_s = time.monotonic() + GRACE_S
    while time.monotonic() < deadline_s and any(process.poll() is None for process in processes):
        time.sleep(LOOK_PERIOD_S)
    return status if status >= 0 else 128 - status  # the guard ends whatever is left


if __name__ == "__main__":
    sys.exit(main())
