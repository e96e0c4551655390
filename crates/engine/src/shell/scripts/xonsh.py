"""Command tracking for xonsh, which runs this as its only rc file."""

from __future__ import annotations


def _set_up() -> None:
    # Imported here, so that the user's namespace stays their own.
    import contextlib
    import os
    import re
    import shlex
    import signal
    import subprocess
    import sys
    from typing import Any

    from xonsh.built_ins import XSH
    from xonsh.environ import xonshrc_context
    from xonsh.events import events
    from xonsh.tools import check_for_partial_string

    env = XSH.env
    nonce, load_rc, keep, file, listing = (env.pop(f"__su_{it}") for it in ("nonce", "rc", "keep", "file", "list"))
    pagers: dict[str, str | None] = {}
    codes: list[int] = []
    signals: list[int] = []
    pager_names = "@PAGERS@"
    tty_settings = "@STTY@"
    state = {"loader": "", "id": "", "flags": "", "directory": "", "back": "", "listed": ""}

    def send(kind: str, text: str = "") -> None:
        for character in "\\\n\x07\x18\x1a\x1b":
            text = text.replace(character, f"\\x{ord(character):02x}")
        sys.stdout.flush()
        os.write(0, f"\x1b]633;{kind}{text};su={nonce}\x07".encode(errors="replace"))

    def go_to(directory: str) -> None:
        os.chdir(directory)
        env["PWD"] = os.path.normpath(directory)

    def go_back() -> None:
        back, state["back"] = state["back"], ""
        if os.path.isdir(back):
            go_to(back)

    def start(cmd: str, **_: object) -> None:
        flags, state["flags"] = state["flags"], ""
        if "t" in flags and os.name == "posix":
            subprocess.run(["/bin/sh", "-c", f"stty {tty_settings}"], stderr=subprocess.DEVNULL, check=False)
        if "d" in flags:
            state["back"] = env["PWD"]
            go_to(state["directory"])
        if "p" in flags:
            for name in pager_names.split():
                pagers[name] = env.get(name)
                env[name] = "cat"
        send("E;", cmd.rstrip("\n"))
        send("C")

    def finish(rtn: int | None, **_: object) -> None:
        send("O")
        go_back()
        if sys.exc_info()[0] is KeyboardInterrupt:
            rtn = -signal.SIGINT
        elif not rtn and signals:
            rtn = -signals[-1]
        signals.clear()
        # A negative code is a signal's number.
        codes[:] = [128 - rtn if rtn and rtn < 0 else rtn or 0]

    def set_prompt(**_: object) -> None:
        if not keep:
            env["PROMPT"], env["RIGHT_PROMPT"] = "> ", ""

    def list_variables() -> None:
        """For the daemon to find secrets in."""
        listed = "".join(
            f"declare -- {name}={shlex.quote(value)}\n"
            for name, value in env.detype().items()
            if re.search("(?i)@SECRET_NAMES@", name) or "://" in value
        )
        if listed != state["listed"]:
            state["listed"] = listed
            with contextlib.suppress(OSError):
                with open(listing, "w", encoding="utf-8", errors="replace") as output:
                    output.write(listed)
                send("P;Variables=")

    def prompt(**_: object) -> None:
        for name, value in pagers.items():
            # One that the command itself has set stays.
            if env.get(name) == "cat":
                del env[name]
                env.update({} if value is None else {name: value})
        pagers.clear()
        go_back()
        state["flags"] = ""
        list_variables()
        send("P;Cwd=", env["PWD"])
        send("P;Shell=xonsh")
        send("P;Loader=", state["loader"])
        # A line that does not parse never starts.
        send(f"D;{codes.pop() if codes else 1}")
        send("B")

    def is_unfinished(text: str) -> bool:
        try:
            XSH.execer.parse(text + "\n", ctx=set(XSH.ctx))
        except SyntaxError:
            opening, closing, _ = check_for_partial_string(text)
            if opening is not None and closing is None:
                return True
            return text.rstrip().endswith((":", "\\")) or sum(map(text.count, "([{")) > sum(map(text.count, ")]}"))
        return False

    def read_order() -> str:
        try:
            with open(file, encoding="utf-8", errors="replace", newline="") as order:
                return order.read()
        except FileNotFoundError:
            return ""

    def load(event: Any) -> None:
        """Carries out the daemon's order, which loader.rs describes."""
        order = read_order()
        header, _, text = order.partition("\n")
        if order[:1] in "0" or header.split()[0] == state["id"]:
            return
        state["id"], flags, cursor = header.split()
        if "d" in flags:
            state["directory"], _, text = text.partition("\n")
            if not os.path.isdir(os.path.join(state["directory"], ".")):
                send(f"P;NoDirectory={state['id']}")
                return
        buffer = event.app.layout.get_buffer_by_name("DEFAULT_BUFFER")
        event.app.layout.focus(buffer)
        buffer.cancel_completion()
        send(f"P;Loaded={state['id']},{buffer.cursor_position},", buffer.text)
        if read_order() != order:
            return
        if "r" in flags:
            buffer.reset()
        buffer.insert_text(text, fire_event=False)
        if cursor != "-":
            buffer.cursor_position = int(cursor)
        if "a" not in flags:
            return
        state["flags"] = flags
        if is_unfinished(buffer.text):
            buffer.newline(copy_margin=False)
        else:
            buffer.validate_and_handle()

    def bind(bindings: Any, **_: object) -> None:
        bindings.add("f12")(load)
        state["loader"] = "file"

    # Older xonsh, which has this module, takes a job that a signal ended for a success.
    jobs: Any = sys.modules.get("xonsh.jobs")
    wait_for_job = getattr(jobs, "wait_for_active_job", None)
    if wait_for_job:

        def note_signal(*args: object, **options: object) -> Any:
            job = wait_for_job(*args, **options)
            if job:
                signals[:] = (getattr(job["obj"], "signal", None) or ())[:1]
            return job

        jobs.wait_for_active_job = note_signal

    events.on_postcommand(finish)
    if load_rc:
        xonshrc_context(rcfiles=env["XONSHRC"], rcdirs=env["XONSHRC_DIR"], execer=XSH.execer, ctx=XSH.ctx, env=env)
    env["XONSH_HISTORY_BACKEND"] = "dummy"
    set_prompt()
    events.on_precommand(start)
    events.on_postcommand(set_prompt)
    events.on_pre_prompt(prompt)
    events.on_ptk_create(bind)


_set_up()
