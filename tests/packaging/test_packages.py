"""Each package is installed from its file, and runs its examples with no other shell-use in reach."""

import functools
import os
import shutil
import sys
from pathlib import Path

import release
from fixtures import SHARED, Case, published, run
from release import ROOT


@functools.cache
def packages() -> Path:
    folder = Path(SHARED.name, "packages")
    release.output_of(sys.executable, ROOT / "packaging/packages.py", published(), "--out", folder)
    return folder


class Packages(Case):
    def setUp(self) -> None:
        super().setUp()
        self.fake("shell-use", "echo the binary on PATH was used >&2; exit 1")
        self.env |= {"HOME": str(self.folder), "SHELL_USE_BIN": "", "CI": "true"}
        shutil.copytree(ROOT / "examples/tests", self.folder / "examples/tests")

    def project(self, language: str) -> Path:
        folder = self.folder / "clients" / language
        shutil.copytree(ROOT / "clients" / language / "examples", folder / "examples")
        return folder

    def succeeds(self, *command: str | Path, cwd: Path, installs: bool = False) -> str:
        finished = run(*command, cwd=cwd, env={} if installs else self.env)
        self.assertEqual(finished.returncode, 0, finished.stdout + finished.stderr)
        return finished.stdout

    def test_each_target_has_both(self) -> None:
        names = os.listdir(packages())
        self.assertEqual([sum(it.endswith(end) for it in names) for end in ("whl", "tgz")], [6, 7])

    def test_the_wheel(self) -> None:
        project, scripts = self.project("python"), self.folder / "venv/bin"
        self.succeeds(sys.executable, "-m", "venv", "--without-pip", scripts.parent, cwd=project)
        pip = [sys.executable, "-m", "pip", "--python", str(scripts / "python"), "install", "-q"]
        [wheel] = packages().glob(f"*linux*{os.uname().machine}.whl")
        self.succeeds(*pip, "--no-compile", wheel, "pytest", cwd=project, installs=True)
        self.assertIn("3 passed", self.succeeds(scripts / "python", "-m", "pytest", cwd=project))
        self.assertIn(release.VERSION, self.succeeds(scripts / "shell-use", "-V", cwd=project))

    def test_the_npm_packages(self) -> None:
        project = self.project("js")
        (project / "examples/tsconfig.json").unlink()
        (project / "package.json").write_text("{}")
        processor = {"x86_64": "x64", "aarch64": "arm64"}[os.uname().machine]
        files = [
            *packages().glob(f"*-linux-{processor}-*.tgz"),
            *packages().glob("*-sdk-[0-9]*.tgz"),
        ]
        install = ["npm", "install", "--silent", "--prefer-offline", "vitest@4.1.12"]
        self.succeeds(*install, *files, cwd=project, installs=True)
        scripts = project / "node_modules/.bin"
        self.succeeds(scripts / "vitest", "run", "--testTimeout=60000", cwd=project)
        self.assertIn(release.VERSION, self.succeeds(scripts / "shell-use", "-V", cwd=project))
        # A launcher that this names would otherwise start itself for ever.
        named = ["env", "SHELL_USE_BIN=env", scripts / "shell-use"]
        self.assertNotIn("SHELL_USE_BIN", self.succeeds(*named, cwd=project))
