"""The table that the JavaScript library runs too."""

import asyncio
import inspect
import json
import re
from pathlib import Path

import pytest

from shell_use import ShellUseError, Terminal

CASES = json.loads((Path(__file__).parents[2] / "cases.json").read_text("utf-8"))


def value_of(value):
    if isinstance(value, dict) and "pattern" in value:
        return re.compile(value["pattern"], re.IGNORECASE)
    return [value_of(item) for item in value] if isinstance(value, list) else value


def part_of(actual, expected):
    """What `expected` speaks of, read through attributes."""
    if isinstance(expected, dict):
        return {name: part_of(getattr(actual, name), it) for name, it in expected.items()}
    if isinstance(expected, list):
        return [part_of(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def call(terminal, path, args, options):
    *owners, name = path.split(".")
    options = {"not_" if key == "not" else key: value_of(it) for key, it in options.items()}
    if owners[:1] == ["locator"]:
        texts = iter(args)
        located = terminal.get_by_text(next(texts))
        for step in owners[1:]:
            if step == "get_by_text":
                located = located.get_by_text(next(texts))
            elif step in ("or", "within"):
                other = terminal.get_by_text(next(texts))
                located = located.or_(other) if step == "or" else located.within(other)
            else:
                located = getattr(located, step)()
        return getattr(located.filter(**options), name)()
    return getattr(terminal.mouse if owners else terminal, name)(*value_of(args), **options)


async def run(terminal, steps):
    for path, args, options, *expected in steps:
        failure = expected[0] if expected and isinstance(expected[0], dict) else {}
        try:
            result = call(terminal, path, args, options)
            result = await result if inspect.isawaitable(result) else result
        except ShellUseError as error:
            if not {"error", "kind"} & set(failure):
                raise
            assert error.code == failure.get("error", error.code)
            assert error.kind == failure.get("kind", error.kind)
            assert failure.get("message", "") in str(error)
        else:
            assert [part_of(result, it) for it in expected] == expected, path


@pytest.fixture
def daemon_terminal(tmp_path, monkeypatch):
    """The plugin's fixtures have an engine in the process of `rpc`. This one uses the daemon's."""
    monkeypatch.chdir(tmp_path)
    with Terminal() as terminal:
        yield terminal


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("fixture", ["terminal", "async_terminal", "daemon_terminal"])
def test_case(name, fixture, request):
    asyncio.run(run(request.getfixturevalue(fixture), CASES[name]))


def test_a_session_that_a_test_opens_is_isolated(terminal):
    terminal.open(shell="bash", env={"A": "x=1"})
    assert terminal.exec("echo $A $CI; ls -A . ~ | wc -l").output == "x=1\n3"
