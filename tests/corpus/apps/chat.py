"""A chat that paints its whole screen anew, and takes an Enter just after typing for a newline."""

import os
import select
import sys
import time
import tty

tty.setraw(0)
clears, page = sys.argv[1] == "clear", "\x1b[?1049h" * (sys.argv[2] == "alternate")
print(page + "\x1b[?2004h", end="")
history, typed, typed_at = [], "", 0.0


def paint():
    rows = [*(["", *history][-20:]), f"> {typed}"]
    print("\x1b[H" + "\x1b[2J" * clears + "\x1b[K\r\n".join(rows), end="\x1b[J", flush=True)


while True:
    paint()
    select.select([0], [], [], 60)
    for key in os.read(0, 99).decode():
        if key != "\r" or time.monotonic() - typed_at < 0.1:
            typed, typed_at = typed + key.replace("\r", "+"), time.monotonic()
            continue
        name, typed = typed, ""
        for line in [f"you: {name}", "", *(f"{name} line {n}." for n in range(40)), "DONE"]:
            history.append(line)
            paint()
            time.sleep(0.01 if line else 0.5)
