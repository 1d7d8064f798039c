from contextlib import contextmanager

from support.podium import BINARY


@contextmanager
def clock_ahead(project, days):
    shim = BINARY.parent / "tests" / "libclock_shim.so"
    project.env = {"LD_PRELOAD": str(shim), "SHIM_SECONDS_AHEAD": str(int(days * 86400))}
    yield
    project.env = {}
