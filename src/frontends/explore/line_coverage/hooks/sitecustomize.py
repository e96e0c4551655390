"""Runs before the app: starts coverage.py, and saves the lines that ran at exit or at TERM."""

from __future__ import annotations

import atexit
import glob
import importlib.machinery
import importlib.util
import json
import os
import re
import signal
import sys
from types import ModuleType

HERE = os.path.dirname(__file__)
# What pip, pipx and uv write for a console script.
ENTRY_POINT = re.compile(r"(?ms)^from (\w+)[\w.]* import (\w+)$.*sys\.exit\(\2[\w.]*\(\)\)")
MAX_ENTRY_POINT_CHARS = 1000


def load(name: str, folders: list[str]) -> ModuleType | None:
    """Imports from folders that are not to be on the app's path."""
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    if spec is None or spec.loader is None:
        return None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def main_package() -> str | None:
    """The package that `-m` or a console script starts."""
    if sys.argv[0] == "-m":
        words: list[str] = getattr(sys, "orig_argv", [])
        return words[-len(sys.argv)].removeprefix("-m").split(".")[0] if words else None
    if not os.path.isfile(sys.argv[0]):
        return None
    with open(sys.argv[0], encoding="utf-8", errors="replace") as script:
        found = ENTRY_POINT.search(script.read(MAX_ENTRY_POINT_CHARS))
    return found[1] if found else None


def installed_files() -> list[str] | None:
    """Patterns for an app that is among its dependencies, which coverage.py would leave out."""
    package = main_package()
    spec = importlib.util.find_spec(package) if package else None
    if spec is not None:
        folders = [os.path.join(glob.escape(path), "*") for path in spec.submodule_search_locations or []]
        patterns = folders or [glob.escape(spec.origin or "")]
        if any("-packages" in pattern for pattern in patterns):
            return patterns
    script = os.path.realpath(sys.argv[0])
    if package is None and os.path.dirname(script) == os.path.join(os.path.realpath(sys.prefix), "bin"):
        return [glob.escape(script)]
    return None


def measure(package: str, data_folder: str) -> None:
    coverage = load("coverage", [os.path.dirname(package)])
    if coverage is None:
        return
    cov = coverage.Coverage(data_file=None, config_file=False, include=installed_files())
    # They would be drawn over the app's screen.
    cov.set_option(
        "run:disable_warnings",
        ["already-imported", "no-ctracer", "no-data-collected", "no-sysmon", "trace-changed"],
    )

    def save() -> None:
        cov.stop()
        data = cov.get_data()
        files = [file for file in data.measured_files() if os.path.dirname(file) != HERE]
        with open(os.path.join(data_folder, f"{os.getpid()}.json"), "w", encoding="utf-8") as out:
            json.dump({file: [line for line in data.lines(file) if line > 0] for file in files}, out)

    def save_and_end(number: int, _frame: object) -> None:
        try:
            save()
        finally:
            os._exit(128 + number)

    atexit.register(save)
    signal.signal(signal.SIGTERM, save_and_end)
    cov.start()


# This file hides the installation's own.
sys.path[:] = [folder for folder in sys.path if folder != HERE]
load("sitecustomize", sys.path)
measure(os.environ["SHELL_USE_COVERAGE_PACKAGE"], os.environ["SHELL_USE_COVERAGE_DIR"])
