"""The project of a session. It is chosen once, so a later `os.chdir` reaches no other session."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from ._results import PathName


@dataclass(frozen=True)
class ProjectChoice:
    folder: str | None
    """`None` leaves it to a server on another machine."""
    is_named: bool

    @classmethod
    def of(cls, given: PathName | None, *, is_remote: bool) -> ProjectChoice:
        if is_remote:
            return cls(os.fspath(given) if given else None, is_named=bool(given))
        if named := given or os.environ.get("SHELL_USE_PROJECT"):
            return cls(os.path.realpath(named), is_named=True)
        return cls(os.environ.get("SHELL_USE_SESSION_PROJECT") or os.getcwd(), is_named=False)

    def start_directory(self) -> str:
        """The current one, unless that is outside a project that was named."""
        if self.is_named and self.folder and not Path.cwd().is_relative_to(self.folder):
            return self.folder
        return os.getcwd()
