"""What the release scripts share: the targets, the names of their archives, and failing."""

import subprocess
import sys
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))
VERSION: str = MANIFEST["workspace"]["package"]["version"]
TARGETS = [
    f"{processor}-{system}"
    for system in ("unknown-linux-gnu", "apple-darwin", "pc-windows-msvc")
    for processor in ("x86_64", "aarch64")
]
# The oldest macOS that Rust supports on each target. The wheels' tags claim the same.
OLDEST_MACOS = {"x86_64-apple-darwin": "10.12", "aarch64-apple-darwin": "11.0"}
COMPLETIONS = {
    "bash": "completions/shell-use.bash",
    "zsh": "completions/_shell-use",
    "fish": "completions/shell-use.fish",
    "elvish": "completions/shell-use.elv",
    "powershell": "completions/shell-use.ps1",
}
MANUAL = "man/shell-use.1"


class Refusal(Exception):
    """A reason to stop that needs no traceback."""


def folder_name(target: str) -> str:
    return f"shell-use-{VERSION}-{target}"


def archive_name(target: str) -> str:
    return folder_name(target) + (".zip" if "windows" in target else ".tar.gz")


def binary_name(target: str) -> str:
    return "shell-use.exe" if "windows" in target else "shell-use"


def output_of(*command: str | Path, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> str:
    finished = subprocess.run(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, encoding="utf-8", check=False
    )
    if finished.returncode != 0:
        raise Refusal(f"`{' '.join(map(str, command))}` exited with {finished.returncode}")
    return finished.stdout


def host_target() -> str:
    return output_of("rustc", "--print", "host-tuple").strip()


def run_script(main: Callable[[], None]) -> None:
    try:
        main()
    except (Refusal, OSError) as error:
        sys.exit(f"error: {error}")
