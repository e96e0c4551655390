"""The `terminal`, `async_terminal` and `terminal_factory` fixtures. pytest loads it by itself."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest

from .client import ShellUse, Terminal
from .errors import ShellUseError
from .isolation import IsolatedTest

__tracebackhide__ = True

RUNNING = pytest.StashKey[IsolatedTest]()
ATTEMPTS = pytest.StashKey[int]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("shell-use").addoption
    add("--terminal-update", action="store_true", help="write each snapshot, even if it differs")
    add("--terminal-artifacts", metavar="DIR", help="save each failed test's evidence here")
    add("--terminal-shell", metavar="SHELL", help="the shell of `exec` and of a plain `open`")
    add(
        "--terminal-env",
        metavar="KEY[=VALUE]",
        action="append",
        default=[],
        help="pass one of your variables on to the terminals, or set one",
    )
    add("--terminal-command", metavar="COMMAND", help="start shell-use so: 'ssh HOST shell-use'")


@pytest.fixture
def terminal_test(request: pytest.FixtureRequest) -> Iterator[IsolatedTest]:
    """The test's own sessions, `directory` and `home`, which its terminals share."""
    item, option = request.node, request.config.option
    given = (word.partition("=") for word in option.terminal_env)
    env = {name: value if is_set else os.environ.get(name) for name, is_set, value in given}
    artifacts = option.terminal_artifacts
    test = item.stash[RUNNING] = IsolatedTest(
        item.nodeid,
        folder=item.path.parent,
        shell=option.terminal_shell,
        env={name: value for name, value in env.items() if value is not None},
        update_snapshots=option.terminal_update,
        artifacts=artifacts and request.config.invocation_params.dir / artifacts,
        command=option.terminal_command,
    )
    # A plugin may run a failed test again.
    item.stash[ATTEMPTS] = item.stash.get(ATTEMPTS, 0) + 1
    if item.stash[ATTEMPTS] == 1:
        test.remove_artifacts()
    yield test
    del item.stash[RUNNING]
    test.close()


@pytest.fixture
def terminal(terminal_test: IsolatedTest) -> Terminal:
    """A terminal with an empty directory, a home of its own and a clean environment."""
    return terminal_test.terminal()


@pytest.fixture
def async_terminal(terminal_test: IsolatedTest) -> ShellUse:
    """The same, for an async test."""
    return terminal_test.async_terminal()


@pytest.fixture
def terminal_factory(terminal_test: IsolatedTest) -> Callable[..., Terminal]:
    """Makes more terminals in the same directory. It takes a session's name, or picks one."""
    return terminal_test.terminal


# In the older style of wrapper, since the plugin is loaded by whichever pytest is installed.
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    test = item.stash.get(RUNNING, None)
    has_crashed = False
    if test and call.when == "call" and call.excinfo is None:
        try:
            test.check()
        except ShellUseError:
            call.excinfo, has_crashed = pytest.ExceptionInfo.from_current(), True
    report: pytest.TestReport = (yield).get_result()
    if not (test and call.excinfo and report.failed):
        return
    error = call.excinfo.value
    if has_crashed:
        report.longrepr = str(error)
    try:
        _add_evidence(test, item, error, report, has_crashed)
    except (ShellUseError, OSError) as problem:
        report.sections.append(("shell-use", f"cannot get the screens: {problem}"))


def _add_evidence(
    test: IsolatedTest,
    item: pytest.Item,
    error: BaseException,
    report: pytest.TestReport,
    has_crashed: bool,
) -> None:
    message = f"{type(error).__name__}: {error}"
    if not has_crashed:
        # A crash is the likely cause of a later step's failure.
        try:
            test.check()
        except ShellUseError as crash:
            account = crash.message.partition("\nhint: ")[0]
            report.sections.append(("Crash", account))
            message += f"\n\n{account}"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(item.path)]
    line = (lines and lines[-1]) or (item.location[1] or 0) + 1
    attempt = item.stash[ATTEMPTS]
    for name, screen in test.report(message, item.location[0], line, attempt).items():
        if screen not in str(error):
            report.sections.append((f"Screen of {name}", screen))
    if test.artifacts:
        report.sections.append(("Terminal artifacts", str(test.artifacts / f"attempt-{attempt}")))
