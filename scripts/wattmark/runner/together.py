"""`together N WORD...` runs two commands, the first of N words, until both succeed or one fails."""

import os
import signal
import sys


def main() -> int:
    split = 2 + int(sys.argv[1])
    for argv in (sys.argv[2:split], sys.argv[split:]):
        os.posix_spawnp(argv[0], argv, os.environ, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
    status = os.waitstatus_to_exitcode(os.wait()[1]) or os.waitstatus_to_exitcode(os.wait()[1])
    return status if status >= 0 else 128 - status  # the guard ends the other, if it is left


if __name__ == "__main__":
    sys.exit(main())
