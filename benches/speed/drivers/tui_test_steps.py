"""Runs steps in tui-test: `[session, step, arguments]` on a line in, a JSON string out."""

import asyncio
import json
import sys

from tui_test import TuiTest

TIMEOUT_MS: int = 300_000


async def take_step(terminal: TuiTest, step: str, arguments: list[str]) -> str:
    if step == "open":
        await terminal.open(shell="bash", wait_ready=True)
    elif step == "run":
        await terminal.run(*arguments)
    elif step == "close":
        await terminal.close()
    elif step == "wait_text":
        await terminal.get_by_text(arguments[0]).first().wait(timeout=TIMEOUT_MS)
    elif step == "exec":
        await terminal.submit(arguments[0])
        await terminal.expect_exit_code(0, timeout=TIMEOUT_MS)
    elif step == "press_and_settle":
        await terminal.press(arguments[0])
        await terminal.wait_idle()
    return str(await terminal.text()) if step in ("text", "press_and_settle") else ""


async def main() -> None:
    terminals: dict[str, TuiTest] = {}
    try:
        for line in sys.stdin:
            session, step, arguments = json.loads(line)
            if session not in terminals:
                terminals[session] = TuiTest(session)
            print(json.dumps(await take_step(terminals[session], step, arguments)), flush=True)
    finally:
        await asyncio.gather(*(terminal.close_quiet() for terminal in terminals.values()))


asyncio.run(main())
