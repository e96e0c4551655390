"""Locators, which say where a text shows and wait for it by themselves."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ._params import to_json, to_params
from .errors import short_tracebacks
from .types import Match

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._results import Text
    from .client import ShellUse, Terminal  # noqa: F401
    from .options import FindOptions, MouseClickOptions

__tracebackhide__ = True

Owner = TypeVar("Owner")
Anchor = TypeVar("Anchor", bound="BaseLocator[Any]")


class BaseLocator(Generic[Owner]):
    def __init__(self, terminal: Owner, search: Mapping[str, Any]) -> None:
        self._terminal, self._search = terminal, search

    def filter(self, **options: Unpack[FindOptions]) -> Self:
        """Narrows it by `style`, `fg`, `bg`, `region`, `after` or `link`."""
        return type(self)(self._terminal, {**self._search, **options})

    def nth(self, index: int) -> Self:
        """Only this match, counting from 0 in reading order."""
        return self.filter(nth=index)

    def first(self) -> Self:
        return self.nth(0)

    def last(self) -> Self:
        return self.nth(-1)

    def within(self, other: BaseLocator[Any]) -> Self:
        """Only where it lies inside a match of the other."""
        return self._with("within", other)

    def or_(self, other: BaseLocator[Any]) -> Self:
        """The matches of both."""
        texts = (it._search["text"] for it in (self, other))
        name = " or ".join(getattr(it, "pattern", it) for it in texts)
        both = type(self)(self._terminal, {"text": name})
        return both._with("any_of", self)._with("any_of", other)

    def enclosing_box(self) -> Area[Self]:
        """The innermost box that is drawn around the text, or that has it as its title."""
        return Area(self, "in_box")

    def row(self) -> Area[Self]:
        """The whole row that shows the text."""
        return Area(self, "in_row")

    def _with(self, name: str, other: BaseLocator[Any]) -> Self:
        known = self._search.get(name) or []
        nested = json.dumps(to_params(other._search), default=to_json)
        searches = [known, nested] if isinstance(known, str) else [*known, nested]
        return type(self)(self._terminal, {**self._search, name: searches})

    def _target(self, options: Mapping[str, Any]) -> dict[str, Any]:
        target = {**self._search, **options}
        target["on_text"] = target.pop("text")
        return target

    def __bool__(self) -> bool:
        raise TypeError("a locator is neither true nor false; use its .expect() or .count()")

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._search.items())
        return f"get_by_text({arguments})"


class Area(Generic[Anchor]):
    """A part of the screen around a locator's text, in which to look for other text."""

    def __init__(self, anchor: Anchor, parameter: str) -> None:
        self._anchor, self._parameter = anchor, parameter

    def get_by_text(self, text: Text, **options: Unpack[FindOptions]) -> Anchor:
        inner = type(self._anchor)(self._anchor._terminal, {"text": text, **options})
        return inner._with(self._parameter, self._anchor)


@short_tracebacks
class Locator(BaseLocator["Terminal"]):
    def expect(self, *, not_: bool = False, timeout: float | None = None) -> Match | Any:
        """Waits until there is exactly one match, or none with `not_`."""
        return self._terminal.expect_text(**self._search, not_=not_, timeout=timeout)

    def wait(self, *, not_: bool = False, timeout: float | None = None) -> Match | Any:
        """Waits until there is any match, or none with `not_`."""
        return self._terminal.wait_text(**self._search, not_=not_, timeout=timeout)

    def click(self, **options: Unpack[MouseClickOptions]) -> Any:
        """Waits as `expect` does, and clicks the middle of the match."""
        self.expect(timeout=options.get("timeout"))
        return self._terminal.mouse.click(**self._target(options))

    def all(self) -> list[Match]:
        """The matches now, with no wait."""
        return self._terminal.find(**self._search)

    def count(self) -> int:
        return len(self.all())


@short_tracebacks
class AsyncLocator(BaseLocator["ShellUse"]):
    async def expect(self, *, not_: bool = False, timeout: float | None = None) -> Match | Any:
        """Waits until there is exactly one match, or none with `not_`."""
        return await self._terminal.expect_text(**self._search, not_=not_, timeout=timeout)

    async def wait(self, *, not_: bool = False, timeout: float | None = None) -> Match | Any:
        """Waits until there is any match, or none with `not_`."""
        return await self._terminal.wait_text(**self._search, not_=not_, timeout=timeout)

    async def click(self, **options: Unpack[MouseClickOptions]) -> Any:
        """Waits as `expect` does, and clicks the middle of the match."""
        await self.expect(timeout=options.get("timeout"))
        return await self._terminal.mouse.click(**self._target(options))

    async def all(self) -> list[Match]:
        """The matches now, with no wait."""
        return await self._terminal.find(**self._search)

    async def count(self) -> int:
        return len(await self.all())
