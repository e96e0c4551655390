"""A `shell-use rpc` process, which all terminals with the same settings share."""

import atexit
import contextlib
import itertools
import json
import os
import queue
import shlex
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from typing import IO, Any, cast

from ._binary import local_binary
from ._params import to_json
from .errors import UsageError

__tracebackhide__ = True

Message = dict[str, Any]
Listener = Callable[[Message], object]

START_SECONDS = 30
EXIT_SECONDS = 30
# A server reads these once, when it starts.
SETTINGS = ("SHELL_USE_", "HOME")

_encode = json.JSONEncoder(ensure_ascii=False, default=to_json, separators=(",", ":")).encode


def _nameless_file() -> IO[bytes]:
    # A sandbox may leave no folder to write in.
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        return open(os.memfd_create("shell-use"), "w+b")
    return tempfile.TemporaryFile()


class Connection:
    def __init__(self, command: tuple[str, ...]) -> None:
        self.failure: Message | None = None
        self._argv = [*(command or [local_binary()]), "rpc"]
        self._ids = itertools.count(1)
        self._listeners: dict[int, Listener] = {}
        self._stderr = _nameless_file()
        # Ctrl+C, and a kill of our process group, must leave it to close the sessions.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            self._process = subprocess.Popen(
                self._argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
                start_new_session=True,
                creationflags=flags,
            )
        except OSError as cause:
            self._stderr.close()
            error = UsageError(f"cannot start {self._argv[0]}: {cause.strerror}")
            error.code = "cannot_run"
            raise error from None
        self._stdin = cast(IO[bytes], self._process.stdin)
        self._reader = threading.Thread(target=self._read, name="shell-use", daemon=True)
        self._reader.start()

    def start(self, request: Message, listener: Listener) -> int:
        """The listener gets any events and then the reply, on another thread."""
        number = next(self._ids)
        try:
            # The first newline ends whatever an interrupt has left of an earlier request.
            line = f"\n{_encode({'id': number, **request})}\n".encode()
        except UnicodeEncodeError as cause:
            raise UsageError(f"an argument is not valid Unicode: {cause.reason}") from None
        self._listeners[number] = listener
        # If the process has ended, the reader says why.
        with contextlib.suppress(OSError, ValueError):
            self._stdin.write(line)
            self._stdin.flush()
        if self.failure and self._listeners.pop(number, None):
            listener(self.failure)
        return number

    def cancel(self, number: int) -> None:
        if number in self._listeners:
            self.start({"method": "cancel", "params": {"id": number}}, lambda _: None)

    def call(self, request: Message) -> Message:
        replies: queue.SimpleQueue[Message] = queue.SimpleQueue()
        number = self.start(request, replies.put)
        try:
            return replies.get()
        except BaseException:
            self.cancel(number)
            raise

    async def call_async(self, request: Message) -> Message:
        import asyncio  # It is slow to import, and synchronous callers need none of it.

        reply: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        number = self.start(
            request, in_loop(lambda it: None if reply.done() else reply.set_result(it))
        )
        try:
            return await reply
        except BaseException:
            self.cancel(number)
            raise

    def close(self) -> None:
        """Returns once the process has closed its sessions."""
        with contextlib.suppress(OSError):
            self._stdin.close()
        self._reader.join(EXIT_SECONDS)

    def abandon(self) -> None:
        """In a forked child, whose copy of the pipe would keep the parent's sessions open."""
        self.failure = _failure("this terminal belongs to the process that we were forked from")
        if not self._stdin.closed:
            with open(os.devnull, "wb") as nothing:
                os.dup2(nothing.fileno(), self._stdin.fileno(), inheritable=False)

    def _read(self) -> None:
        with cast(IO[bytes], self._process.stdout) as lines, self._stderr:
            timer = threading.Timer(START_SECONDS, self._process.kill)
            timer.daemon = True
            timer.start()
            # A remote shell's rc files may print first.
            has_started = any(b'{"rpc":1,' in line for line in lines)
            timer.cancel()
            # A line may be cut short by the process's end.
            with contextlib.suppress(ValueError):
                for message in map(json.loads, lines):
                    find = self._listeners.pop if "ok" in message else self._listeners.get
                    if listener := find(message.get("id"), None):
                        listener(message)
            with contextlib.suppress(OSError):
                self._stdin.close()
            status = self._process.wait()
            self._stderr.seek(0)
            said = self._stderr.read(4096).decode(errors="replace").strip()
        when = "" if has_started else " before it answered"
        ended = f"`{shlex.join(self._argv)}` ended with status {status}{when}"
        self.failure = _failure(f"{ended}: {said}" if said else ended)
        for number in list(self._listeners):
            if listener := self._listeners.pop(number, None):
                listener(self.failure)


def _failure(message: str) -> Message:
    return {"ok": False, "kind": "daemon", "code": "daemon_unreachable", "message": message}


def in_loop(listener: Listener) -> Listener:
    """Passes each message on to the running event loop."""
    import asyncio

    loop = asyncio.get_running_loop()

    def forward(message: Message) -> None:
        # The loop may have been closed.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(listener, message)

    return forward


_connections: dict[object, Connection] = {}
_lock = threading.Lock()


def connect(command: tuple[str, ...]) -> Connection:
    settings = frozenset(it for it in os.environ.items() if it[0].startswith(SETTINGS))
    with _lock:
        known = _connections.get((command, settings))
        if known is None or known.failure:
            known = _connections[command, settings] = Connection(command)
        return known


@atexit.register
def _close_all() -> None:
    for connection in list(_connections.values()):
        connection.close()


def _abandon_all() -> None:
    global _lock
    _lock = threading.Lock()
    while _connections:
        _connections.popitem()[1].abandon()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_abandon_all)
