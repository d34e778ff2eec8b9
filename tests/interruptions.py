"""Killing work part-way."""

import itertools
import os
import signal


def in_a_child(work):
    """Run `work` in a forked process, and return whether that was killed."""
    if not (child := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return bool(status)


def killed_at(step, work):
    """Kill -9 just before the given call that changes the disk."""

    def doomed():
        calls = itertools.count()
        for name in ("rename", "unlink", "fsync", "mkdir", "rmdir"):
            real = getattr(os, name)

            def counted(*arguments, real=real, **options):
                if next(calls) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(*arguments, **options)

            setattr(os, name, counted)
        work()

    return in_a_child(doomed)
