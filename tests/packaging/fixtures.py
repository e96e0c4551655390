"""One real archive of the debug binary, stand-ins for the other targets, and a workflow's steps."""

import atexit
import functools
import os
import subprocess
import tempfile
import unittest
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import archive
import release
from release import ROOT
from ruamel.yaml import YAML

BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/shell-use"
HOST = release.host_target()
REPOSITORY = "https://example.invalid/1234/some.name"
SHARED = tempfile.TemporaryDirectory()
atexit.register(SHARED.cleanup)

Finished = subprocess.CompletedProcess[str]


def run(*command: str | Path, cwd: Path = ROOT, env: Mapping[str, str] = {}) -> Finished:
    return subprocess.run(
        command, cwd=cwd, env={**os.environ, **env}, capture_output=True, text=True, check=False
    )


def yaml(path: Path) -> Any:
    return YAML(typ="safe").load(path)


def stand_in(target: str) -> dict[str, bytes]:
    files = dict.fromkeys([release.MANUAL, *release.COMPLETIONS.values()], b"")
    return files | {release.binary_name(target): f"#!/bin/sh\necho {target}\n".encode()}


@functools.cache
def published() -> Path:
    """What a release holds."""
    folder, stripped = Path(SHARED.name, "published"), Path(SHARED.name, "shell-use")
    subprocess.run(["strip", "-o", stripped, BINARY], check=True)
    release.output_of(ROOT / "packaging/archive.py", "--binary", stripped, "--out", folder)
    for target in set(release.TARGETS) - {HOST}:
        archive.pack(stand_in(target), target, folder)
    release.output_of(ROOT / "packaging/manifests.py", REPOSITORY, folder)
    return folder


@functools.cache
def unpacked() -> Path:
    subprocess.run(
        ["tar", "-xzf", published() / release.archive_name(HOST), "-C", SHARED.name], check=True
    )
    return Path(SHARED.name, release.folder_name(HOST))


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="su ")))
        (self.folder / "bin").mkdir()
        self.env = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}"}

    def fake(self, program: str, script: str) -> None:
        (self.folder / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / program).chmod(0o755)

    def step(self, step: Mapping[str, Any], cwd: Path | None = None, **env: str) -> Finished:
        """Runs a step as a runner does. The caller stands in for the expressions of its `env`."""
        self.assertNotIn("${{", step["run"], "an expression in a script makes code of data")
        self.assertLessEqual(set(step.get("env", {})), set(env))
        bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return run(*bash, cwd=cwd or self.folder, env=self.env | env)

    def stand_in_release(self) -> Path:
        for target in release.TARGETS:
            archive.pack(stand_in(target), target, self.folder / "release")
        return self.folder / "release"

    def passes(self, finished: Finished) -> str:
        self.assertEqual(finished.returncode, 0, finished.stdout + finished.stderr)
        return finished.stdout

    def refuses(self, finished: Finished, words: str) -> None:
        self.assertNotEqual(finished.returncode, 0, finished.stdout)
        self.assertIn(words, finished.stderr)
        self.assertNotIn("Traceback", finished.stderr)
