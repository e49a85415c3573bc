"""How Snakemake and its jobs end when they are killed."""

import signal
import threading
import time

from wattmark.files import is_running

LOOK_PERIOD_S = 0.5


def stop_with(pid: int) -> None:
    """Ends this job when Snakemake has died, so that it writes and locks nothing under the next one."""

    def watch() -> None:
        while is_running(pid):
            time.sleep(LOOK_PERIOD_S)
        signal.pthread_kill(main_thread, signal.SIGTERM)  # which also ends a wait for a lock

    main_thread = threading.get_ident()
    threading.Thread(target=watch, daemon=True).start()


def handle_sigterm_aside() -> None:
    """Snakemake's handler takes a lock that the thread it interrupts may hold, and then waits for ever."""
    if callable(handler := signal.getsignal(signal.SIGTERM)):
        signal.signal(
            signal.SIGTERM,
            lambda *arguments: threading.Thread(target=handler, args=arguments, daemon=True).start(),
        )
