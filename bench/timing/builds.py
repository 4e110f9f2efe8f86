"""CuPy takes the calls of a kernel that is not built, and its time must not pass for ours."""

import threading

from cupyx_accel._runtime import background


def assert_none_failed():
    failures = {job._failure for job in background._jobs.values() if job._failure}
    assert not failures, failures


def wait_for_compiler():
    for thread in threading.enumerate():
        if thread.name == background.THREAD_NAME:
            thread.join()
