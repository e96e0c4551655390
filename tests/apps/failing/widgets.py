"""A Textual app that fails at a key, or quits."""

import sys

from textual.app import App, ComposeResult
from textual.widgets import Label


class Widgets(App[None]):
    def compose(self) -> ComposeResult:
        yield Label("ready")

    def on_key(self) -> None:
        if sys.argv[1] == "raises":
            raise ValueError("planted")  # raises
        self.exit()


Widgets().run()
