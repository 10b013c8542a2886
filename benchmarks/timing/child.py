"""`station`, which also writes its peak memory, and its CPU time without imports, into the file TIMING_REPORT."""

import atexit
import builtins
import os
import threading
import time

spent, real_import, depth = time.process_time(), builtins.__import__, threading.local()


def timed_import(*arguments, **options):
    """Commands import late, so start-up is spread over the whole run."""
    global spent
    if getattr(depth, "inside", False):
        return real_import(*arguments, **options)
    depth.inside, began = True, time.thread_time()
    try:
        return real_import(*arguments, **options)
    finally:
        depth.inside, spent = False, spent + time.thread_time() - began


@atexit.register
def report() -> None:
    # Unlike the peak of `getrusage`, this one does not begin at the parent's size.
    with open("/proc/self/status") as status, open(os.environ["TIMING_REPORT"], "w") as file:  # noqa: PTH123
        print(time.process_time() - spent, status.read().partition("VmHWM:")[2].split()[0], file=file)


if __name__ == "__main__":
    builtins.__import__ = timed_import
    from station.cli.app import main

    main()
