"""`Terminal` and `ShellUse`. Their verbs are generated, and the rest is here."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._results import Text
from ._session import Decode, Session, unique_session
from ._verbs import AsyncVerbs, Verbs
from .errors import ShellUseError, short_tracebacks
from .events import AsyncEventStream, EventStream
from .locators import AsyncLocator, Locator

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from .options import EventsOptions, FindOptions

__tracebackhide__ = True


@short_tracebacks
class Terminal(Session, Verbs):
    """A session, with a method for each verb. As a context manager it closes the session."""

    @classmethod
    def ephemeral(cls, prefix: str | None = None, **options: Any) -> Self:
        """One with a unique name."""
        return cls(unique_session(prefix), **options)

    def _call(self, method: str, options: Mapping[str, Any], decode: Decode = None) -> Any:
        steps, connection = self._steps(method, options, decode), self._connection(method)
        try:
            request = next(steps)
            while True:
                request = steps.send(connection.call(request))
        except StopIteration as end:
            return end.value

    def get_by_text(self, text: Text, **options: Unpack[FindOptions]) -> Locator:
        """Where this text shows. Nothing is looked for until the locator is used."""
        return Locator(self, {"text": text, **options})

    def events(self, *names: str, **options: Unpack[EventsOptions]) -> EventStream:
        """The present state, and then what happens, in this session or in those named."""
        return EventStream(self, {"names": names, **options})

    def close_quiet(self) -> None:
        with contextlib.suppress(ShellUseError):
            self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._shared:
            self.close_quiet()


@short_tracebacks
class ShellUse(Session, AsyncVerbs):
    """`Terminal` for asyncio. Cancelling a task cancels its call."""

    @classmethod
    def ephemeral(cls, prefix: str | None = None, **options: Any) -> Self:
        """One with a unique name."""
        return cls(unique_session(prefix), **options)

    async def _call(self, method: str, options: Mapping[str, Any], decode: Decode = None) -> Any:
        steps, connection = self._steps(method, options, decode), self._connection(method)
        try:
            request = next(steps)
            while True:
                request = steps.send(await connection.call_async(request))
        except StopIteration as end:
            return end.value

    def get_by_text(self, text: Text, **options: Unpack[FindOptions]) -> AsyncLocator:
        """Where this text shows. Nothing is looked for until the locator is used."""
        return AsyncLocator(self, {"text": text, **options})

    def events(self, *names: str, **options: Unpack[EventsOptions]) -> AsyncEventStream:
        """The present state, and then what happens, in this session or in those named."""
        return AsyncEventStream(self, {"names": names, **options})

    async def close_quiet(self) -> None:
        with contextlib.suppress(ShellUseError):
            await self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if not self._shared:
            await self.close_quiet()


async def sessions() -> list[str]:
    """The names of the sessions that this process has open, in any project."""
    return [session.name for session in await ShellUse().sessions(all=True)]


async def close_all() -> None:
    """Closes the sessions that this process has open, in any project."""
    for project in {session.project for session in await ShellUse().sessions(all=True)}:
        await ShellUse(project=project).close(all=True)


async def get_recording(session: str | None = None) -> str:
    """The asciicast file of a session, live or closed."""
    return await ShellUse(session).get_recording()
