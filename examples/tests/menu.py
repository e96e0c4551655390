"""A small menu with mouse support, a clock and its pid, for menu.su to test."""

import curses
import os
import time

DRINKS: list[str] = ["Tea", "Coffee", "Cocoa"]
FIRST_ROW: int = 2


def draw(screen: curses.window, selected: int, ticked: set[int]) -> None:
    screen.erase()
    screen.addstr(0, 0, f"Drinks  {time.strftime('%H:%M:%S')}  pid {os.getpid()}", curses.A_BOLD)
    for index, drink in enumerate(DRINKS):
        box = "[x]" if index in ticked else "[ ]"
        style = curses.A_REVERSE if index == selected else curses.A_NORMAL
        screen.addstr(FIRST_ROW + index, 0, f"{box} {drink}", style)
    screen.addstr(FIRST_ROW + len(DRINKS) + 1, 0, "Space or a click ticks, q quits")


def main(screen: curses.window) -> None:
    curses.use_default_colors()
    curses.curs_set(0)
    curses.mousemask(curses.ALL_MOUSE_EVENTS)
    curses.mouseinterval(0)
    selected = 0
    ticked: set[int] = set()
    while True:
        draw(screen, selected, ticked)
        key = screen.getch()
        if key == ord("q"):
            return
        if key in (curses.KEY_UP, curses.KEY_DOWN):
            selected = (selected + (1 if key == curses.KEY_DOWN else -1)) % len(DRINKS)
        elif key == ord(" "):
            ticked ^= {selected}
        elif key == curses.KEY_MOUSE:
            _, _, row, _, buttons = curses.getmouse()
            clicked = buttons & (curses.BUTTON1_RELEASED | curses.BUTTON1_CLICKED)
            if clicked and 0 <= row - FIRST_ROW < len(DRINKS):
                selected = row - FIRST_ROW
                ticked ^= {selected}


curses.wrapper(main)
