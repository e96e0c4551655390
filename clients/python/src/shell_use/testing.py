"""Helpers for async tests in any runner: terminals with unique names, and a way to close them all."""

import contextlib
import dataclasses
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from ._results import PathName, TimeoutsLike, Variables
from ._session import unique_session
from .client import ShellUse

__tracebackhide__ = True

DEFAULT_SHELL: str = {"win32": "powershell", "darwin": "zsh"}.get(sys.platform, "bash")


@dataclasses.dataclass
class TerminalOptions:
    shell: str | None = None
    program: Sequence[str] | None = None
    """A program and its arguments, to run instead of a shell."""
    cols: int | None = None
    rows: int | None = None
    cwd: PathName | None = None
    env: Variables | None = None
    session: str | None = None
    prefix: str | None = None
    retries: int | None = None
    wait_ready: bool | None = None
    timeouts: TimeoutsLike | None = None
    artifacts: Mapping[str, Any] | None = None


_defaults: dict[str, Any] = {}
_tracked: set[ShellUse] = set()


def set_terminal_defaults(**options: Any) -> None:
    """Sets fields of `TerminalOptions` for every later terminal."""
    TerminalOptions(**options)
    _defaults.update(options)


def get_terminal_defaults() -> TerminalOptions:
    return TerminalOptions(**_defaults)


def reset_terminal_defaults() -> None:
    _defaults.clear()


async def create_terminal(**options: Any) -> ShellUse:
    """Opens a terminal with these fields of `TerminalOptions`, and tracks it."""
    given = {name: value for name, value in options.items() if value is not None}
    rest = vars(TerminalOptions(**_defaults | given))
    name, prefix, program, shell = map(rest.pop, ("session", "prefix", "program", "shell"))
    settings = {field: rest.pop(field) for field in ("timeouts", "artifacts")}
    created = ShellUse(name or unique_session(prefix), **settings)
    try:
        await (created.run(*program, **rest) if program else created.open(shell=shell, **rest))
    except BaseException:
        await created.close_quiet()
        raise
    track_terminal(created)
    return created


@contextlib.asynccontextmanager
async def terminal(**options: Any) -> AsyncIterator[ShellUse]:
    """As `create_terminal`, and closes it at the end."""
    async with await create_terminal(**options) as created:
        try:
            yield created
        finally:
            untrack_terminal(created)


def track_terminal(term: ShellUse) -> None:
    _tracked.add(term)


def untrack_terminal(term: ShellUse) -> None:
    _tracked.discard(term)


def tracked_count() -> int:
    return len(_tracked)


async def close_all_tracked() -> None:
    while _tracked:
        await _tracked.pop().close_quiet()


def terminal_snapshot(text: str) -> str:
    """A screen without the blanks at the ends of its lines, and without empty lines at its end."""
    return "\n".join(line.rstrip() for line in text.split("\n")).rstrip("\n")
