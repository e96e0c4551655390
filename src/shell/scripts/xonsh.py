"""Command tracking for xonsh, which runs this as its only rc file."""

import builtins
import os
import sys
from typing import Any, Optional


def _set_up(session: Any, events: Any) -> None:
    env = session.env
    nonce, load_rc, keep, files = (env.pop("__su_" + name, "") for name in ("nonce", "rc", "keep", "files"))
    pagers: dict[str, Optional[str]] = {}
    code: list[int] = []

    def mark(body: str) -> str:
        return f"\x1b]633;{body};su={nonce}\x07"

    def send(kind: str, text: str = "") -> None:
        for character, escape in (("\\", "\\\\"), ("\n", "\\x0a"), ("\x1b", "\\x1b"), ("\x07", "\\x07")):
            text = text.replace(character, escape)
        sys.stdout.flush()
        os.write(0, mark(kind + text).encode(errors="replace"))

    def finish(rtn: Optional[int], **_: Any) -> None:
        send("O")
        # A negative code is a signal's number.
        code[:] = [128 - rtn if rtn and rtn < 0 else rtn or 0]

    events.on_postcommand(finish)

    if load_rc:
        from xonsh.environ import xonshrc_context

        xonshrc_context(rcfiles=env["XONSHRC"], rcdirs=env["XONSHRC_DIR"], execer=session.execer, ctx=session.ctx, env=env)
    env["XONSH_HISTORY_BACKEND"] = "dummy"
    env["XONSH_SUPPRESS_WELCOME"] = True

    def start(cmd: str, **_: Any) -> None:
        flag = os.path.join(files, "exec")
        if os.path.exists(flag):
            os.remove(flag)
            for name in "@PAGERS@".split():
                pagers[name] = env.get(name)
                env[name] = "cat"
        send("E;", cmd.rstrip("\n"))
        send("C")

    def prompt(**_: Any) -> None:
        for name, value in pagers.items():
            # One that the command itself has set stays.
            if env.get(name) == "cat":
                env.pop(name) if value is None else env.update({name: value})
        pagers.clear()
        if not keep:
            env.update({"PROMPT": "> ", "RIGHT_PROMPT": ""})
        send("P;Cwd=", env["PWD"])
        # A line that does not parse never starts.
        send(f"D;{code.pop() if code else 1}")
        send("B")

    events.on_precommand(start)
    events.on_pre_prompt_format(lambda **_: keep or env.update({"PROMPT": "> "})) if hasattr(events, "on_pre_prompt_format") else None
    events.on_pre_prompt(prompt)
    if not keep:
        env["PROMPT"] = "> "


_set_up(getattr(builtins, "__xonsh__"), getattr(builtins, "events"))
