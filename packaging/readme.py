#!/usr/bin/env python3
"""Runs the README's examples with a binary, on any system. They need sh, python3 and vim."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import release
from release import ROOT, Refusal, output_of

# A code block, and the paragraph that leads to it.
BLOCK = re.compile(r"^((?:.+\n)+)\n```(\w+)\n((?:.*\n)*?)```$", re.MULTILINE)
SAVE_AND_RUN = re.compile(r"Save this one as `([^`]+)`, and run it with `([^`]+)`")
PROMISE = re.compile(r"# prints: (.*)")


def run(*command: str | Path, folder: Path, env: Mapping[str, str]) -> str:
    finished = subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, check=False)
    sys.stdout.buffer.write(finished.stdout)
    sys.stdout.flush()
    if finished.returncode != 0:
        raise Refusal(f"an example exited with {finished.returncode}")
    return finished.stdout.decode(errors="replace")


def run_commands(commands: str, folder: Path, env: Mapping[str, str]) -> None:
    """Each must succeed, and they must print what their `# prints:` comments say, in order."""
    # In a file, since Windows and its sh do not agree on how to quote an argument.
    (folder / "example.sh").write_bytes(commands.encode())
    printed = run(shutil.which("sh") or "sh", "-ex", "example.sh", folder=folder, env=env)
    lines = iter(printed.splitlines())
    for promised in PROMISE.findall(commands):
        if promised not in lines:
            raise Refusal(f"an example did not print {promised!r}")


def run_pytest(code: str, folder: Path, env: Mapping[str, str]) -> None:
    python = folder / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    output_of(sys.executable, "-m", "venv", folder / "venv")
    output_of(python, "-m", "pip", "install", "--quiet", "pytest", "./clients/python")
    (folder / "test_example.py").write_bytes(code.encode())
    run(python, "-m", "pytest", "test_example.py", folder=folder, env=env)


def run_examples(page: str, scratch: Path, env: Mapping[str, str]) -> None:
    blocks = [block for block in BLOCK.findall(page) if block[1] != "console"]  # Those build.
    if not blocks:
        raise Refusal("the page has no examples")
    for paragraph, language, code in blocks:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        if instruction := SAVE_AND_RUN.search(" ".join(paragraph.split())):
            (folder / instruction[1]).write_bytes(code.encode())
            run_commands(instruction[2], folder, env)
        elif language == "sh":
            run_commands(code, folder, env)
        elif language == "python":
            run_pytest(code, folder, env)
        else:
            raise Refusal(f"the page does not say how to run this example:\n{code}")
    print(f"examples passed: {len(blocks)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the binary is, such as target/debug")
    parser.add_argument("--page", type=Path, default=ROOT / "README.md", help="another page")
    options = parser.parse_args()
    binary = options.folder.resolve() / release.binary_name("windows" if os.name == "nt" else "")
    if not binary.is_file():
        raise Refusal(f"{binary} is missing")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        env = os.environ | {
            "PATH": f"{binary.parent}{os.pathsep}{os.environ['PATH']}",
            "SHELL_USE_BIN": str(binary),
            "SHELL_USE_HOME": str(Path(scratch, "home")),
        }
        try:
            run_examples(options.page.read_text("utf-8"), Path(scratch), env)
        finally:
            stop = [str(binary), "daemon", "stop", "--all"]
            subprocess.run(stop, env=env, stdout=subprocess.DEVNULL, check=False)


if __name__ == "__main__":
    release.run_script(main)
