"""`on_cpus 0,1,2 PROGRAM...` becomes the program, held to those CPUs. A container inherits that."""

import os
import signal
import sys

if __name__ == "__main__":
    os.sched_setaffinity(0, map(int, sys.argv[1].split(",")))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores, and the program would too
        signal.signal(number, signal.SIG_DFL)
    os.execvp(sys.argv[2], sys.argv[2:])
