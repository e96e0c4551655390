"""The surroundings of one test, for any test runner."""

from __future__ import annotations

import os
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _files
from ._binary import Command, given_command
from ._connection import Message, connect
from ._results import PathName
from ._session import TestScope, caller_fields, unique_session
from .client import ShellUse, Terminal
from .errors import error_of, short_tracebacks

if TYPE_CHECKING:
    from typing_extensions import Self

__tracebackhide__ = True


@short_tracebacks
class IsolatedTest:
    """Sessions, a directory and a home of its own, and a clean environment, as a `.su` test has.

    As a context manager it fails if a program has crashed, and then removes all of that.
    """

    def __init__(
        self,
        title: str = "test",
        *,
        folder: PathName = ".",
        shell: str | None = None,
        env: Mapping[str, str] | None = None,
        update_snapshots: bool = False,
        artifacts: PathName | None = None,
        command: Command | None = None,
    ) -> None:
        """`folder` holds `__snapshots__`, and `report` saves below `artifacts`."""
        self._command, self._terminals = given_command(command), 0
        folder = Path(folder).absolute()
        self._scope = TestScope(connect(self._command), unique_session("test"), folder, Path())
        params: Message = {"title": title, "folder": folder, "shell": shell, "env": dict(env or {})}
        params["update_snapshots"] = update_snapshots
        caller = {} if self._command else caller_fields()
        started = self._call("start_test", params=params, **caller)["data"]
        self.directory = self._scope.directory = Path(started["directory"])
        self.home = Path(started["home"])
        name = os.path.basename(started["artifacts_name"]).strip(".") or "test"
        self.artifacts = None if artifacts is None else Path(artifacts).absolute() / name
        """The folder that holds each failed attempt's artifacts."""

    def _call(self, method: str, **fields: Any) -> Message:
        reply = self._scope.connection.call({"method": method, "test": self._scope.name, **fields})
        if not reply["ok"]:
            raise error_of(reply)
        return reply

    def terminal(self, session: str | None = None, **options: Any) -> Terminal:
        """A new terminal. It opens a shell if its first call is no `open`, `run` or `exec`."""
        terminal = Terminal(session or self._next_name(), command=self._command, **options)
        terminal._test = self._scope
        return terminal

    def async_terminal(self, session: str | None = None, **options: Any) -> ShellUse:
        terminal = ShellUse(session or self._next_name(), command=self._command, **options)
        terminal._test = self._scope
        return terminal

    def _next_name(self) -> str:
        self._terminals += 1
        return "default" if self._terminals == 1 else f"terminal-{self._terminals}"

    def check(self) -> None:
        """Fails if a program has crashed, hung or failed, unless the test has read its exit code."""
        self._call("check_test")

    def report(self, message: str, file: PathName, line: int, attempt: int = 1) -> dict[str, str]:
        """Saves the artifacts of a failure, and returns each session's name and screen."""
        folder = self.artifacts and self.artifacts / f"attempt-{attempt}"
        params: Message = {"message": message.encode(errors="replace").decode()}
        fields: Message = {"location": {"file": file, "line": line}}
        if folder:
            params["artifacts"] = "." if self._command else folder
            fields.update({"files": {}} if self._command else {})
        reply = self._call("report_test", params=params, **fields)
        if folder:
            _files.save(folder, reply.get("files", {}))
        for warning in reply["data"]["warnings"]:
            warnings.warn(warning, stacklevel=3)
        return dict(reply["data"]["screens"])

    def remove_artifacts(self) -> None:
        """Those of an earlier run."""
        if self.artifacts:
            shutil.rmtree(self.artifacts, ignore_errors=True)

    def close(self) -> None:
        self._call("end_test")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.check()
        finally:
            self.close()
