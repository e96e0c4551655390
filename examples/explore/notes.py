"""A small notes app to explore. Each argument plants one fault; with none it has none.

    shell-use explore --time 20 -- python3 notes.py menu resize wide hang

| Fault  | Shows as     | Shortest way there            |
| ------ | ------------ | ----------------------------- |
| menu   | a traceback  | m, Down, Down, Enter, x       |
| resize | a traceback  | fewer than 3 rows             |
| wide   | SIGSEGV      | a, a wide character and Enter |
| hang   | endless loop | s, r, then any key            |
"""

import contextlib
import curses
import locale
import os
import signal
import sys
import unicodedata

FAULTS: set[str] = set(sys.argv[1:])
MENU: list[str] = ["About", "Theme", "Archive", "Statistics"]
ENTER: str = "\n"
ESCAPE: str = "\x1b"


class App:
    def __init__(self, screen: curses.window) -> None:
        self.screen: curses.window = screen
        self.notes: list[str] = ["Buy milk", "Call the plumber", "Water the plants"]

    def show(self, title: str, lines: list[str], hints: str, selected: int = -1) -> str | int:
        """Draws a page, and returns the next key."""
        rows, cols = self.screen.getmaxyx()
        self.screen.erase()
        if "resize" in FAULTS:
            self.screen.move(2, 0)
        page = [(0, title), *enumerate(lines[: max(rows - 3, 0)], 2), (rows - 1, hints)]
        for row, text in page:
            style = curses.A_REVERSE if selected >= 0 and row == selected + 2 else curses.A_NORMAL
            # curses objects to text that reaches the last cell.
            with contextlib.suppress(curses.error):
                self.screen.addnstr(row, 0, text, cols - 1, style)
        return self.screen.get_wch()

    def main(self) -> None:
        while (key := self.show("Notes", self.notes, "a: add  d: delete  s: sort  m: menu  q: quit")) != "q":
            if key == "a":
                self.add()
            elif key == "d":
                del self.notes[-1:]
            elif key == "s":
                self.sort()
            elif key == "m":
                self.menu()

    def add(self) -> None:
        text = ""
        while (key := self.show("New note", [text], "Enter: save  Esc: cancel")) != ENTER:
            if key == ESCAPE:
                return
            if key == curses.KEY_BACKSPACE:
                text = text[:-1]
            elif isinstance(key, str) and key.isprintable():
                text += key
        if "wide" in FAULTS and any(unicodedata.east_asian_width(c) == "W" for c in text):
            os.kill(os.getpid(), signal.SIGSEGV)
        self.notes.append(text)

    def sort(self) -> None:
        key = self.show("Sort", [], "n: by name  l: by length  r: reverse")
        if key == "n":
            self.notes.sort()
        elif key == "l":
            self.notes.sort(key=len)
        elif key == "r":
            self.notes.reverse()
            while "hang" in FAULTS:
                self.notes.reverse()

    def menu(self) -> None:
        selected = 0
        while (key := self.show("Menu", MENU, "Enter: open  Esc: back", selected)) != ESCAPE:
            if key == curses.KEY_DOWN:
                selected = min(selected + 1, len(MENU) - 1)
            elif key == curses.KEY_UP:
                selected = max(selected - 1, 0)
            elif key == ENTER and MENU[selected] == "Archive":
                self.archive()
            elif key == ENTER:
                self.show(MENU[selected], [f"{len(self.notes)} notes"], "Any key goes back")

    def archive(self) -> None:
        archived: list[str] = []
        key = self.show("Archive", ["It is empty."], "x: restore the last  Esc: back")
        if key == "x" and (archived or "menu" in FAULTS):
            self.notes.append(archived.pop())


locale.setlocale(locale.LC_ALL, "")
with contextlib.suppress(KeyboardInterrupt):
    curses.wrapper(lambda screen: App(screen).main())
