"""Replays a finding on a bare pseudo-terminal, with none of shell-use's code.

Usage: bare_terminal.py RUN_FOLDER INDEX. Exits with 0 if the fault shows there too.
"""

import fcntl
import json
import os
import re
import select
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path
from typing import Any

# The seconds of silence before the next action, in each attempt.
PAUSES = [0.15, 0.0, 0.01, 0.6, 0.04]
LETTERS = {"Up": "A", "Down": "B", "Right": "C", "Left": "D", "Home": "H", "End": "F"}
FUNCTION_KEYS = {"F1": "P", "F2": "Q", "F3": "R", "F4": "S"}
NUMBERS = {"Insert": 2, "Delete": 3, "PageUp": 5, "PageDown": 6, "F5": 15, "F6": 17, "F7": 18}
NUMBERS |= {"F8": 19, "F9": 20, "F10": 21, "F11": 23, "F12": 24}
PLAIN = {"Enter": "\r", "Tab": "\t", "Space": " ", "Backspace": "\x7f", "Escape": "\x1b"}
PLAIN |= {"Shift+Tab": "\x1b[Z"}


class Terminal:
    def __init__(self, command: list[str], folder: str) -> None:
        self.master, self.slave = os.openpty()
        self.output = ""
        self.resize(80, 30)
        os.set_blocking(self.master, False)
        sandbox = "--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-all --die-with-parent"
        home = ["--bind", folder, "/tmp/work", "--chdir", "/tmp/work", "--dir", "/tmp/home/.config"]
        # As in a shell, a signal from the keyboard must end the app and not its sandbox.
        start = ["env", "--ignore-signal=INT,QUIT", "bwrap", *sandbox.split(), *home]
        env = {"HOME": "/tmp/home", "TERM": "xterm-256color", "LANG": "C.UTF-8", "ESCDELAY": "25"}
        self.child = subprocess.Popen(
            ["setsid", "--ctty", *start, "env", "--default-signal", *command],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env=env | {"PATH": os.environ["PATH"]},
        )

    def resize(self, cols: int, rows: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, cols, 0, 0))

    def read(self, silence: float, limit: float) -> None:
        end = time.monotonic() + limit
        while select.select([self.master], [], [], silence)[0] and time.monotonic() < end:
            text = os.read(self.master, 1 << 16).decode(errors="replace")
            self.output += text
            self.write("\x1b[1;1R" * text.count("\x1b[6n") + "\x1b[?62c" * text.count("\x1b[c"))

    def write(self, text: str) -> None:
        if select.select([], [self.master], [], 0)[1]:
            os.write(self.master, text.encode())

    def has_mode(self, mode: int) -> bool:
        changes = re.findall(rf"\x1b\[\?(?:\d+;)*{mode}(?:;\d+)*([hl])", self.output)
        return changes[-1:] == ["h"]

    def has_unread_input(self) -> bool:
        return fcntl.ioctl(self.slave, termios.FIONREAD, b"\0" * 4) != b"\0" * 4

    def key(self, name: str) -> str:
        modifier, _, base = name.partition("+") if len(name) > 1 else ("", "", "")
        if name in LETTERS:
            return ("\x1bO" if self.has_mode(1) else "\x1b[") + LETTERS[name]
        if base in LETTERS:
            return f"\x1b[1;{ {'Shift': 2, 'Alt': 3}.get(modifier, 5) }{LETTERS[base]}"
        if name in FUNCTION_KEYS:
            return "\x1bO" + FUNCTION_KEYS[name]
        if name in NUMBERS:
            return f"\x1b[{NUMBERS[name]}~"
        if modifier == "Ctrl" and len(base) == 1:
            return chr(ord(base) & 31)
        return "\x1b" + PLAIN.get(base, base) if modifier == "Alt" else PLAIN.get(name, name)

    def mouse(self, button: int, x: str, y: str, is_release: bool = False) -> str:
        column, row = int(x) + 1, int(y) + 1
        if self.has_mode(1006):
            return f"\x1b[<{button};{column};{row}{'m' if is_release else 'M'}"
        return "\x1b[M" + "".join(chr(32 + it) for it in [3 if is_release else button, column, row])

    def act(self, words: list[str]) -> None:
        match words:
            case ["press", *_, name]:
                self.write(self.key(name))
            case ["paste", *_, text] if self.has_mode(2004):
                self.write("\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~")
            case ["type" | "paste" | "submit" as verb, *_, text]:
                self.write(text.replace("\n", "\r") + "\r" * (verb == "submit"))
            case ["resize", cols, rows]:
                self.resize(int(cols), int(rows))
            case ["mouse", "click", x, y, *option]:
                button = int(option[-1]) if option else 0
                self.write(self.mouse(button, x, y) + self.mouse(button, x, y, True))
            case ["mouse", "drag", x, y, to_x, to_y]:
                motion = self.mouse(32, to_x, to_y) * (self.has_mode(1002) or self.has_mode(1003))
                self.write(self.mouse(0, x, y) + motion + self.mouse(0, to_x, to_y, True))
            case ["mouse", "scroll", direction, x, y]:
                self.write(self.mouse(64 + (direction == "down"), x, y) * 3)

    def shows(self, finding: dict[str, Any]) -> bool:
        code = self.child.poll()
        text = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|[\s│]", "", self.output[-200_000:])
        if finding["kind"] == "hang":
            return code is None and self.has_unread_input()
        if finding["kind"] == "terminal":
            is_cooked = termios.tcgetattr(self.slave)[3] & termios.ECHO
            is_hidden = "\x1b[?25l" in self.output and not self.has_mode(25)
            modes = map(self.has_mode, [1049, 1000, 1002, 1003])
            return code == 0 and (not is_cooked or is_hidden or any(modes))
        if finding["kind"] == "signal":
            return code in [132, 133, 134, 135, 136, 139] or bool(code) and "SIG" in text
        if place := re.search(r" at (\S+):(\d+)", finding["summary"]):
            return re.search(rf'{re.escape(place[1])}(:|",line){place[2]}', text) is not None
        return re.sub(r"\s", "", finding["summary"].partition(": ")[2]) in text


def split(line: str) -> list[str]:
    """A script's line has $'…' for a text with control characters."""
    if quoted := re.fullmatch(r"(\w+) (?:-- )?\$'(.*)'", line):
        escapes = {"n": "\n", "t": "\t"}
        return [quoted[1], re.sub(r"\\(.)", lambda it: escapes.get(it[1], it[1]), quoted[2])]
    return shlex.split(line)


def repeats(run: Path, command: list[str], finding: dict[str, Any], pause: float) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        if (run / "inputs").exists():
            shutil.copytree(run / "inputs", folder, dirs_exist_ok=True)
        terminal = Terminal(command, folder)
        select.select([terminal.master], [], [], 20)
        terminal.read(2, 6)
        lines = finding["actions"]
        for left, line in enumerate(lines, -len(lines) + 1):
            terminal.act(split(line))
            is_slow = line == "press Escape" and pause > 0.1 or left == -1 and finding["kind"] == "hang"
            terminal.read(1.2 if is_slow else pause, 1 + pause)
        terminal.read(3, 5)
        has_shown = terminal.shows(finding)
        terminal.child.kill()
        terminal.child.wait()
        return has_shown


def main() -> int:
    run = Path(sys.argv[1])
    summary = json.loads((run / "session.json").read_text())
    finding = summary["findings"][int(sys.argv[2])]
    return 0 if any(repeats(run, summary["command"], finding, it) for it in PAUSES) else 3


sys.exit(main())
