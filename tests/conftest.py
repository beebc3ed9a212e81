"""Leaves out the tests that need outside files when there are none, and prints the closing count."""
import os

import pytest
from places import SANITIZERS, SHARED

if SANITIZERS:
    os.environ["G_SLICE"] = "always-malloc"  # GLib's own allocator hides leaks and races


def pytest_collection_modifyitems(items):
    if not SHARED.is_dir():
        items[:] = [item for item in items if not item.get_closest_marker("outside")]


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors = (len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")
