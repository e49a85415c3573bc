"""The user's program: `program.py DEVICES LOG`. Its result is 100 for each device."""

import fcntl
import os
import sys
import time

devices, log = int(sys.argv[1]), os.open(sys.argv[2], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
try:
    # Held until this process and its child are both gone, however they end.
    fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
    os.write(log, b"start\n")
except BlockingIOError:
    os.write(log, b"start beside another\n")

# A child that has left the session and heeds only SIGKILL, as a badly behaved MPI rank might.
os.set_inheritable(log, True)
child = os.posix_spawnp("sleep", ["sleep", "3600"], os.environ, setsid=True, setsigmask=range(1, 32))

print("window opens")
for _ in range(4):
    sys.audit("campaign", "window")
    time.sleep(0.08)
print("window closes")
print(f"rate: {100 * devices}")
sys.audit("campaign", "result printed")

os.kill(child, 9)
os.waitpid(child, 0)
os.write(log, b"end\n")
