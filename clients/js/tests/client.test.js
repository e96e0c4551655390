import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ExpectationError, ShellUse, closeAll, getRecording, sessions } from "shell-use-sdk";
import { closeAllTracked, createTerminal, terminalSnapshot, withTerminal } from "shell-use-sdk/test";

const node = (code) => [
  process.execPath,
  ["--input-type=module", "-e", `import { ShellUse } from "shell-use-sdk"; ${code}`],
];

test("sessions are closed by disposal and by the helpers", async () => {
  const terminal = ShellUse.ephemeral("my test");
  assert.equal((await terminal.exec("echo hi")).exitCode, 0);
  await terminal.getByText("hi").first().expect();
  assert.deepEqual(await sessions(), [terminal.session]);
  await terminal[Symbol.asyncDispose]();
  assert.match(await getRecording(terminal.session), /hi/);
  assert.equal(await withTerminal({ program: ["cat"], rows: 4 }, async (it) => (await it.getSize()).rows), 4);
  await createTerminal();
  await closeAllTracked();
  assert.deepEqual(await sessions(), []);
  assert.equal(terminalSnapshot("a \n\n b\t\n\n"), "a\n\n b");
});

test("a failure has the screen, a picture and the caller's line", async (context) => {
  context.after(closeAll);
  const terminal = new ShellUse(null, {
    artifacts: { dir: mkdtempSync(join(process.env.HOME, "failures")) },
  });
  await terminal.exec("echo shown");
  const error = await terminal
    .getByText("absent")
    .click({ timeout: 0 })
    .catch((it) => it);
  assert.ok(error instanceof ExpectationError && existsSync(error.terminal.screenshot));
  assert.match(error.terminal.text, /shown/);
  assert.match(error.stack.match(/^ +at .*/m)[0], /client\.test\.js/);
});

test("calls keep their order, and a signal cancels one", async (context) => {
  context.after(closeAll);
  const [terminal, controller] = [new ShellUse(), new AbortController()];
  await terminal.run("cat");
  const forever = terminal.waitExit({ signal: controller.signal });
  await Promise.all([terminal.waitText("abcdefghij"), ...[..."abcdefghij"].map((it) => terminal.type(it))]);
  controller.abort(new Error("enough"));
  await assert.rejects(forever, /enough/);
  await assert.rejects(terminal.signal("TERM", { signal: controller.signal }), /enough/);
  const events = terminal.events();
  await terminal.signal("TERM");
  for await (const event of events) {
    if (event.event === "exited") return assert.equal(event.exitCode, 143);
  }
  assert.fail("the events have ended");
});

test("a command that does not start says why", async () => {
  await assert.rejects(new ShellUse("a", { command: ["no-such-program"] }).open(), { code: "cannot_run" });
  const command = "sh -c 'echo motd; echo refused >&2; exit 9'";
  await assert.rejects(new ShellUse("a", { command }).open(), /9 before it answered: refused/);
});

test("a program exits by itself, and one that is killed leaves no session", async () => {
  assert.equal(
    String(execFileSync(...node(`console.log((await new ShellUse().exec("echo hi")).output)`))),
    "hi\n",
  );
  const child = spawn(
    ...node(`const it = new ShellUse("doomed"); await it.run("cat"); console.log(); await it.waitExit()`),
  );
  await once(child.stdout, "data");
  for await (const { event } of new ShellUse("doomed", { shared: true }).events({ timeout: 30_000 })) {
    if (event === "closed") return;
    child.kill("SIGKILL");
  }
  assert.fail("the session is still open");
});

test("an object stays in the project where it began", async (context) => {
  const start = process.cwd();
  context.after(() => process.chdir(start));
  const [a, b] = ["a", "b"].map((name) => mkdtempSync(join(process.env.HOME, name)));
  process.chdir(a);
  const first = new ShellUse();
  await first.exec("V=a");
  process.chdir(b);
  const second = new ShellUse();
  assert.equal((await second.exec("echo [$V]")).output, "[]");
  assert.equal((await first.exec("echo $V")).output, "a");
  assert.equal((await new ShellUse("named", { project: a }).exec("pwd")).output, a);
  await second.close({ all: true });
  assert.deepEqual(await sessions(), ["default", "named"]);
  await closeAll();
  assert.deepEqual(await sessions(), []);
});
