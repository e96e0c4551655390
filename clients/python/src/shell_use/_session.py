"""What a call does besides sending its request. `Terminal` and `ShellUse` share it.

A call is a generator that yields each request and gets its reply, so it is written once for both.
"""

import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from . import _files
from ._binary import Command, given_command
from ._connection import Connection, Message, connect
from ._params import timeout_params, to_params
from ._project import ProjectChoice
from ._results import PathName, Result, TimeoutsLike
from .errors import ExpectationError, TerminalArtifact, UsageError, error_of
from .types import ExecResult

__tracebackhide__ = True

T = TypeVar("T")
Steps = Generator[Message, Message, T]
Decode = Callable[[Any], Any] | None

STARTS = ("open", "run")
# How a command that has started can end, which `exec` returns instead of raising.
COMMAND_ENDS = ("command_failed", "needs_input", "incomplete_command", "timeout")
# The parameter that names the file which a method writes.
OUTPUTS = {"screenshot": "path", "export": "output"}
PACKAGE = os.path.dirname(__file__) + os.sep

_counter = itertools.count(1)


def unique_session(prefix: str | None = None) -> str:
    """A session name that no other call or process gets. It has at most 64 characters."""
    end = f"-{os.getpid()}-{os.urandom(4).hex()}-{next(_counter)}"
    return re.sub(r"[^A-Za-z0-9_-]", "-", prefix or "shell-use")[: 64 - len(end)] + end


@dataclass
class TestScope:
    """The isolated test that a terminal belongs to."""

    connection: Connection
    name: str
    folder: Path
    directory: Path


def caller_fields() -> Message:
    """Our directory and variables as they are now. One that is not Unicode cannot be sent."""
    unsendable = re.compile("[\ud800-\udfff]").search
    variables = {name: it for name, it in os.environ.items() if not unsendable(name + it)}
    return {"directory": os.getcwd(), "environment": variables}


def _location() -> Message | None:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return frame and {"file": frame.f_code.co_filename, "line": frame.f_lineno}


class Session:
    def __init__(
        self,
        session: str | None = None,
        *,
        timeouts: TimeoutsLike | None = None,
        artifacts: Mapping[str, Any] | None = None,
        command: Command | None = None,
        shared: bool = False,
        project: PathName | None = None,
    ) -> None:
        """One session, which `open`, `run` or `exec` starts.

        `command` starts shell-use elsewhere, as in `"ssh HOST shell-use"`. A `shared` session
        outlives this process, and `default` is then the command line's session of that name.
        `artifacts` has `dir`, where a picture of each failed expectation is saved. The session
        belongs to the `project` of this folder, by default the one that the process is in now.
        """
        self._name = session or os.environ.get("SHELL_USE_SESSION") or "default"
        self._timeouts = timeout_params(timeouts)
        self._artifacts = artifacts or {}
        self._command = given_command(command)
        self._shared = shared
        self._project = ProjectChoice.of(project, is_remote=bool(self._command))
        self._test: TestScope | None = None
        self._connected: Connection | None = None
        self._has_opened = False

    @property
    def session(self) -> str:
        return self._name

    @property
    def directory(self) -> Path:
        """Where a new session starts, and what relative paths are relative to."""
        return self._test.directory if self._test else Path.cwd()

    def _connection(self, method: str) -> Connection:
        if self._test:
            return self._test.connection
        # Nothing else may go on in a new shell as if it were the old one.
        if not self._connected or self._connected.failure and method in STARTS:
            self._connected = connect(self._command)
        return self._connected

    def _request(self, method: str, params: Message) -> Message:
        request: Message = {"method": method, "session": self._name, "params": params}
        if self._timeouts:
            request["timeouts"] = self._timeouts
        if self._test:
            request.update(test=self._test.name, location=_location())
        else:
            request["own"] = not self._shared
            if self._project.folder:
                request["project"] = self._project.folder
            may_open = method in STARTS or method == "exec" and not self._has_opened
            if may_open and not self._command:
                request.update(caller_fields(), directory=self._project.start_directory())
            elif method in ("expect_file", "expect_snapshot", *OUTPUTS) and not self._command:
                request["directory"] = os.getcwd()
        if needed := "CI" if method == "expect_snapshot" else params.get("from_env"):
            value = os.environ.get(needed)
            request["environment"] = {} if value is None else {needed: value}
        return request

    def _send(self, method: str, params: Message) -> Steps[Message]:
        request = self._request(method, params)
        if self._command and method == "expect_snapshot":
            folder = self._test.folder if self._test else Path.cwd()
            name = _files.snapshot_path(params["name"])
            reply = yield {**request, "files": _files.read(folder, name)}
            _files.save(folder, reply.get("files", {}), name)
        elif self._command and OUTPUTS.get(method) in params:
            path = Path(params[OUTPUTS[method]])
            reply = yield {**request, "params": params | {OUTPUTS[method]: path.name}, "files": {}}
            _files.save(path.parent, reply.get("files", {}), path.name)
            reply.get("data", {})["path"] = str(path)
        else:
            reply = yield request
        return reply

    def _steps(self, method: str, options: Mapping[str, Any], decode: Decode) -> Steps[Any]:
        params = to_params(options)
        check, retries = params.pop("check", False), params.pop("retries", 0)
        if method in STARTS:
            params = self._timeouts | params
        reply = yield from self._send(method, params)
        if self._test and not self._has_opened and reply.get("code") == "session_not_found":
            yield from self._steps("open", {}, None)
            reply = yield from self._send(method, params)
        for _ in range(retries):
            if not reply["ok"] and reply["kind"] != "usage":
                reply = yield from self._send(method, params)
        data = reply.get("data")
        if method in (*STARTS, "exec"):
            self._has_opened |= reply["ok"] or data is not None
        elif method == "close" and not self._test:
            self._has_opened = False
        has_run = data and data.get("started", True) and reply.get("code") in COMMAND_ENDS
        is_result = method == "exec" and has_run and not (check or "until" in params)
        if not (reply["ok"] or is_result):
            error = error_of(reply)
            error.data = data and (ExecResult if method == "exec" else Result)(data)
            if isinstance(error, ExpectationError) and self._artifacts:
                error.terminal = yield from self._save_artifact(error.terminal)
            raise error
        value = decode(data) if decode and data is not None else None
        if "note" in reply and isinstance(value, Result):
            value.note = reply["note"]
        return value

    def _save_artifact(self, known: TerminalArtifact | None) -> Steps[TerminalArtifact | None]:
        wanted = self._artifacts.get("on_failure") or "svg"
        if wanted == "none":
            return None
        if wanted not in ("text", "svg", "png"):
            raise UsageError(f"on_failure is {wanted!r}, and must be svg, png, text or none")
        if known is None:
            known = TerminalArtifact((yield self._request("text", {})).get("data", {}).get("text"))
        if wanted != "text" and (folder := self._artifacts.get("dir")):
            os.makedirs(folder, exist_ok=True)
            name = f"{self._name}-{time.strftime('%Y%m%d-%H%M%S')}-{next(_counter)}.{wanted}"
            path = os.path.abspath(os.path.join(folder, name))
            reply = yield from self._send("screenshot", {"path": path})
            known.screenshot = path if reply["ok"] else None
        return known
