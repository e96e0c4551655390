"""The exceptions, one for each of the command line's exit codes."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

__tracebackhide__ = True

Class = TypeVar("Class", bound=type)


@dataclass
class TerminalArtifact:
    """The screen at a failure, and the path of its picture if one was saved."""

    text: str | None = None
    screenshot: str | None = None


class ShellUseError(Exception):
    kind: str = "internal"
    exit_code: int = 5
    code: str = "internal"
    """Why the call failed, such as `timeout`. It keeps its meaning in later releases."""
    hint: str | None = None
    terminal: TerminalArtifact | None = None
    data: Any = None
    """What the call has to show all the same, such as the output of a command."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class ExpectationError(ShellUseError, AssertionError):
    """A wait or an assertion was not met."""

    kind, exit_code, code = "assertion", 1, "not_met"


class UsageError(ShellUseError):
    kind, exit_code, code = "usage", 2, "invalid_argument"


class NoSessionError(ShellUseError):
    kind, exit_code, code = "no_session", 3, "session_not_found"


class InternalError(ShellUseError):
    pass


class DaemonError(InternalError):
    """The daemon, or the `shell-use rpc` process, failed."""

    kind, exit_code, code = "daemon", 4, "daemon_unreachable"


class _InterruptedError(ExpectationError, NoSessionError):
    """The session was closed during a call, so what that waited for has not come."""

    kind, exit_code = NoSessionError.kind, NoSessionError.exit_code


def error_of(reply: Mapping[str, Any]) -> ShellUseError:
    classes = (ExpectationError, UsageError, NoSessionError, DaemonError)
    kind = next((it for it in classes if it.kind == reply["kind"]), InternalError)
    if reply["code"] == "session_closed":
        kind = _InterruptedError
    hint, screen = reply.get("hint"), reply.get("screen")
    output = reply.get("data", {}).get("output")
    message = reply["message"] + (f"\nhint: {hint}" if hint else "")
    if output and output not in (screen or ""):
        message += f"\n\nOutput:\n{output}"
    if screen is not None:
        message += f"\n\nTerminal content:\n{screen}"
    error = kind(message)
    error.code, error.hint = reply["code"], hint
    error.terminal = None if screen is None else TerminalArtifact(screen)
    return error


def short_tracebacks(cls: Class) -> Class:
    """Makes a failure of each public method end in the caller's line."""
    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, _without_frames(member))
    return cls


def _without_frames(method: Callable[..., Any]) -> Callable[..., Any]:
    # From Python 3.11 on, a bare `raise` adds no frame.
    def call(*args: Any, **options: Any) -> Any:
        try:
            return method(*args, **options)
        except ShellUseError as error:
            error.__traceback__ = None
            raise

    async def call_async(*args: Any, **options: Any) -> Any:
        try:
            return await method(*args, **options)
        except ShellUseError as error:
            error.__traceback__ = None
            raise

    return functools.wraps(method)(call_async if inspect.iscoroutinefunction(method) else call)
