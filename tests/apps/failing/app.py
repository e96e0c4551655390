"""Waits for a line, then fails in the way that its argument names."""

import argparse
import logging
import sys
import threading


def fail() -> None:
    raise ValueError("planted")  # raises


def main(mode: str) -> None:
    input("ready\n")
    if mode == "thread":
        thread = threading.Thread(target=fail)
        thread.start()
        thread.join()
        input()
    elif mode == "chained":
        try:
            fail()
        except ValueError as error:
            raise RuntimeError("wrapped") from error  # chained
    elif mode == "group":
        raise ExceptionGroup("several", [KeyError("planted")])  # group
    elif mode == "local":

        class Local(Exception):
            pass

        raise Local("planted")  # local
    elif mode == "logged":
        try:
            fail()
        except ValueError:
            logging.getLogger().exception("going on")
    elif mode == "handled":
        sys.exit("Error: cannot open notes.txt")
    else:
        argparse.ArgumentParser().parse_args()


main(sys.argv[1])
