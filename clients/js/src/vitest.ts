/** A `test` with the `terminal` fixture, and matchers that wait. */

import { dirname } from "node:path";
import { type TestAPI, type TestContext, expect, test as base } from "vitest";
import { ShellUse } from "./client.js";
import { ExpectationError, UsageError } from "./errors.js";
import { locationIn } from "./failures.js";
import { IsolatedTest, type IsolatedTestOptions } from "./isolation.js";
import { Locator, type LocatorWaitOptions } from "./locator.js";
import type * as types from "./types.js";
import type { Text } from "./values.js";

export { expect };

export interface TerminalFixtures {
  /** Set it with `test.extend({ terminalOptions: { … } })`, or with `provide` in the config. */
  terminalOptions: IsolatedTestOptions;
  /** The test's own sessions, `directory` and `home`, which its terminals share. */
  terminalTest: IsolatedTest;
  /** A terminal with an empty directory, a home of its own and a clean environment. */
  terminal: ShellUse;
  /** Makes more terminals in the same directory. It takes a session's name, or picks one. */
  terminalFactory: IsolatedTest["terminal"];
}

export interface TerminalMatchers {
  /** The text shows exactly once. With `.not`, it does not show. */
  toShowText(text: Text, options?: types.ExpectTextOptions): Promise<void>;
  /** The same, for a locator. */
  toBeShown(options?: LocatorWaitOptions): Promise<void>;
  toHaveTitle(text: Text, options?: types.ExpectTitleOptions): Promise<void>;
  /** The output of the submitted command holds the text. */
  toHaveOutput(text: Text, options?: types.ExpectOutputOptions): Promise<void>;
  /** The submitted command, or the program, ends with this status. */
  toExitWith(code: number, options?: types.ExpectExitCodeOptions): Promise<void>;
  /** The screen equals `__snapshots__/NAME.snap`, beside the test's file. */
  toMatchScreen(name: string, options?: types.ExpectSnapshotOptions): Promise<void>;
}

declare module "vitest" {
  interface Matchers extends TerminalMatchers {}
}

type Task = TestContext["task"];

function titleOf(task: Task): string {
  // `test.for` may give its cases one name.
  const namesakes = (task.suite ?? task.file).tasks.filter((it) => it.name === task.name);
  const names = [namesakes.length > 1 ? `${task.name} #${namesakes.indexOf(task) + 1}` : task.name];
  for (let suite = task.suite; suite; suite = suite.suite) names.unshift(suite.name);
  return [task.file.name, ...names].join(" > ");
}

/** Whether vitest was started with `-u`. */
function updatesSnapshots({ context }: Task): boolean {
  const { snapshotState } = context.expect.getState() as { snapshotState?: object };
  return snapshotState !== undefined && Reflect.get(snapshotState, "_updateSnapshot") === "all";
}

/** Fails at a crash, and adds the screens to a failure. */
async function finish(
  isolated: IsolatedTest,
  task: Task,
  attempt: number,
  earlierErrors: number,
): Promise<void> {
  const failure = task.result?.errors?.[earlierErrors];
  const crash =
    task.result?.state === "skip"
      ? undefined
      : await isolated.check({ hasFailed: Boolean(failure) }).catch((it: Error) => it);
  const error = failure ?? crash;
  if (!error) return;
  const location = locationIn(error.stack ?? "") ?? { file: task.file.name, line: task.location?.line ?? 1 };
  const message = [failure?.message, crash?.message].filter(Boolean).join("\n\n");
  const screens = Object.entries(await isolated.report(message, location, attempt));
  for (const [name, screen] of screens.filter(([, screen]) => !message.includes(screen))) {
    error.message += `\n\nScreen of ${name}:\n${screen}`;
  }
  if (isolated.artifacts) error.message += `\n\nTerminal artifacts: ${isolated.artifacts}`;
  if (crash) throw crash;
}

export const test: TestAPI<TerminalFixtures> = base.extend<TerminalFixtures>({
  terminalOptions: [{}, { injected: true }],
  terminalTest: async ({ task, terminalOptions }, use) => {
    const isolated = await IsolatedTest.start({
      title: titleOf(task),
      folder: dirname(task.file.filepath),
      updateSnapshots: updatesSnapshots(task),
      ...terminalOptions,
    });
    const [attempt, earlierErrors] = [(task.result?.retryCount ?? 0) + 1, task.result?.errors?.length ?? 0];
    if (attempt === 1) isolated.removeArtifacts();
    await use(isolated);
    await finish(isolated, task, attempt, earlierErrors).finally(() => isolated.close());
  },
  terminal: ({ terminalTest }, use) => use(terminalTest.terminal()),
  terminalFactory: ({ terminalTest }, use) => use((...args) => terminalTest.terminal(...args)),
});

interface MatcherResult {
  pass: boolean;
  message: () => string;
}

/** With `.not`, the assertion must wait for the opposite, and not only fail. */
function matcher<Subject, Args extends unknown[]>(
  kind: abstract new (...args: never[]) => Subject,
  assert: (subject: Subject, not: boolean, ...args: Args) => Promise<unknown>,
): (this: { isNot: boolean }, subject: Subject, ...args: Args) => Promise<MatcherResult> {
  return async function (subject, ...args) {
    const not = Boolean(this.isNot);
    if (!(subject instanceof kind))
      throw new UsageError(`this matcher takes a ${kind.name}`, "invalid_argument");
    try {
      await assert(subject, not, ...args);
      return { pass: !not, message: () => "" };
    } catch (error) {
      if (!(error instanceof ExpectationError)) throw error;
      return { pass: not, message: () => error.message };
    }
  };
}

function refuseNot(name: string, not: boolean): void {
  if (not) throw new UsageError(`${name} cannot be used with .not`, "invalid_argument");
}

expect.extend({
  toShowText: matcher(ShellUse, (it, not, text: Text, options?: object) =>
    it.expectText(text, { ...options, not }),
  ),
  toBeShown: matcher(Locator, (it, not, options?: object) => it.expect({ ...options, not })),
  toHaveTitle: matcher(ShellUse, (it, not, text: Text, options?: object) =>
    it.expectTitle(text, { ...options, not }),
  ),
  toHaveOutput: matcher(ShellUse, (it, not, text: Text, options?: object) =>
    it.expectOutput(text, { ...options, not }),
  ),
  toExitWith: matcher(ShellUse, (it, not, code: number, options?: object) => {
    refuseNot("toExitWith", not);
    return it.expectExitCode(code, options);
  }),
  toMatchScreen: matcher(ShellUse, (it, not, name: string, options?: object) => {
    refuseNot("toMatchScreen", not);
    return it.expectSnapshot(name, options);
  }),
});
