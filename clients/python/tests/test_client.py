import asyncio
import dataclasses
import json
import os
import re
import signal
import subprocess
import sys
import traceback

import pytest

import shell_use
from shell_use import (
    DaemonError,
    ExpectationError,
    NoSessionError,
    ShellUse,
    Terminal,
    Timeouts,
    UsageError,
    testing,
)


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cli(*args):
    return subprocess.run(["shell-use", *args], capture_output=True, text=True, check=True).stdout


def test_a_program_for_the_incumbent(tmp_path):
    async def main():
        artifacts = {"dir": tmp_path / "failures"}
        async with ShellUse(timeouts=Timeouts(text=9000), artifacts=artifacts) as su:
            opened = await su.open(cols=40, env=[("A", 1)], timeouts={"exit": 7}, retries=1)
            assert opened["ready"] and json.loads(json.dumps(opened))["shell_pid"] > 0
            await su.submit(text="echo hello $A")
            await su.wait_command()
            await su.expect_text("hello 1", fg="default")
            await su.expect_exit_code(0)
            await su.write(data="x")
            await su.wait_text("> x")
            state = await su.state()
            assert (state.timeouts.text, state.timeouts.exit, state.cursor["x"]) == (9000, 7, 3)
            assert dataclasses.asdict(state)["cols"] == 40 and isinstance(state, shell_use.State)
            assert await su.get_cursor() == {"x": 3, "y": 2}
            assert await su.screenshot("a.svg") == "a.svg" and os.path.exists("a.svg")
            assert await su.expect_snapshot("a b", update=True) == "written"
            assert os.path.exists("__snapshots__/a-b.snap")
            with pytest.raises(ExpectationError) as failure:
                await su.wait_text("absent", timeout=0)
            assert (failure.value.kind, failure.value.exit_code) == ("assertion", 1)
            assert "hello 1" in failure.value.terminal.text
            assert os.path.dirname(failure.value.terminal.screenshot) == str(artifacts["dir"])
            assert await shell_use.sessions() == [su.session] == ["default"]
        assert await shell_use.sessions() == [] and "hello 1" in await shell_use.get_recording()
        with pytest.raises(NoSessionError):
            await su.text()

        testing.set_terminal_defaults(rows=4)
        async with testing.terminal(program=["cat"], prefix="my test") as cat:
            assert cat.session.startswith("my-test-") and (await cat.get_size())["rows"] == 4
        await testing.create_terminal()
        await testing.close_all_tracked()
        assert await shell_use.sessions() == []

    asyncio.run(main())
    assert testing.terminal_snapshot("a \n\n b\t\n\n") == "a\n\n b"
    with pytest.raises(ValueError, match="unknown timeout class"):
        ShellUse(timeouts={"txet": 1})


def test_other_callers_sessions_are_left_alone():
    cli("exec", "mine=yes")
    with Terminal() as own, Terminal("default", shared=True) as shared:
        assert own.exec("echo [$mine]").output == "[]"
        assert shared.exec("echo $mine").output == "yes"
        Terminal("named").run("cat")
        assert "named" in cli("sessions").split()
        asyncio.run(shell_use.close_all())
    assert cli("sessions").split() == ["default"]
    cli("close")


def test_a_session_gets_the_present_directory_and_variables(tmp_path, monkeypatch):
    with Terminal.ephemeral() as terminal:
        terminal.exec("true")
        (tmp_path / "later").mkdir()
        monkeypatch.chdir("later")
        monkeypatch.setenv("TOKEN", "tok_4eC39HqLyjWD")
        monkeypatch.setenv("UNSENDABLE", "\udcff")
        terminal.run("sh", "-c", 'echo "${PWD##*/} ${#TOKEN}" | tee seen; cat', wait=True)
        terminal.expect_file("seen", contains="later 16")
        assert terminal.submit(from_env="TOKEN", wait=True).output == "*" * 16


def test_the_traceback_ends_in_the_callers_line(terminal):
    with pytest.raises(ExpectationError) as failure:
        terminal.get_by_text("absent").click(timeout=0)
    if sys.version_info >= (3, 11):
        assert traceback.extract_tb(failure.tb)[-1].filename == __file__
    with pytest.raises(TypeError, match="neither true nor false"):
        assert terminal.get_by_text("absent")
    with pytest.raises(UsageError, match="looks like seconds"):
        terminal.wait_text("absent", timeout=0.5)


def test_calls_run_side_by_side_and_are_cancelled_with_their_task(async_terminal):
    async def main():
        await async_terminal.run("cat")
        forever = [asyncio.create_task(async_terminal.wait_exit()) for _ in range(20)]
        typing = [async_terminal.type(letter) for letter in "abcdefghij"]
        await asyncio.gather(async_terminal.wait_text("abcdefghij"), *typing)
        for task in forever:
            task.cancel()
        await asyncio.wait(forever)
        async with async_terminal.events() as events:
            await async_terminal.kill()
            assert (await anext(events)).event == "state"
            assert (await anext(it async for it in events if it.event == "exited")).exit_code == 137

    asyncio.run(main())


def test_events_start_with_the_present_state(terminal):
    terminal.open()
    with terminal.events() as events:
        terminal.submit("(exit 4)")
        assert next(events).activity == "prompt"
        assert next(it for it in events if it.event == "command_ended").exit_code == 4
    assert list(events) == []


def test_a_lost_server_is_reported_until_the_next_open():
    terminal = Terminal.ephemeral(command=["sh", "-c", 'echo $$ >pid; exec shell-use "$@"', "sh"])
    terminal.exec("true")
    with open("pid") as pid:
        os.kill(int(pid.read()), signal.SIGTERM)
    with pytest.raises(DaemonError):
        terminal.wait_exit()
    terminal._connection("exec").close()
    with pytest.raises(DaemonError, match="ended with status"):
        terminal.exec("true")
    with terminal:
        assert terminal.open().ready


@pytest.mark.parametrize(
    ("command", "error", "words"),
    [
        ("no-such-program", UsageError, "cannot start no-such-program"),
        (
            "sh -c 'echo motd; echo refused >&2; exit 9'",
            DaemonError,
            "9 before it answered: refused",
        ),
    ],
)
def test_a_command_that_does_not_start_says_why(command, error, words):
    with pytest.raises(error, match=re.escape(words)):
        Terminal(command=command).open()


def test_a_killed_program_leaves_no_session():
    code = """if True:
        import os, sys, shell_use
        shell_use.Terminal("doomed").run("cat")
        if os.fork():
            print(flush=True)
        sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-W", "ignore", "-c", code], **pipes) as child:
        child.stdout.readline()
        with Terminal("doomed", shared=True).events(timeout=30_000) as events:
            assert next(events).event == "state"
            child.kill()
            assert any(it.event == "closed" for it in events)


def test_an_object_stays_in_the_project_where_it_began(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a")
    first = Terminal()
    first.exec("V=a")
    monkeypatch.chdir(tmp_path / "b")
    second = Terminal()
    assert second.exec("echo [$V]").output == "[]"
    assert first.exec("echo $V").output == "a"
    named = Terminal("named", project="../a")
    assert named.exec("pwd").output == str(tmp_path / "a")
    second.close(all=True)
    assert asyncio.run(shell_use.sessions()) == ["default", "named"]
    asyncio.run(shell_use.close_all())
    assert asyncio.run(shell_use.sessions()) == []
