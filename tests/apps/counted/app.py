#!/usr/bin/env python3
"""Reads keys. The marks say what a run with enough keys must, and must not, have covered."""

import os
import sys
import termios
import tty


def unused() -> None:
    print("unused")  # never


def main() -> None:
    before = termios.tcgetattr(0)
    tty.setraw(0)
    print("a: add  q: quit", end="\r\n")  # runs
    try:
        while (keys := os.read(0, 4096)) != b"q":
            if keys == b"a":
                print("added", end="\r\n")  # runs
            if keys == b"a" and "crash" in sys.argv:
                raise ValueError("planted")
    finally:
        termios.tcsetattr(0, termios.TCSANOW, before)


if __name__ == "__main__":
    main()
