/** The surroundings of one test, for any test runner. */

import { rmSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { givenCommand } from "./binary.js";
import { ShellUse, type ShellUseOptions, uniqueSession } from "./client.js";
import { type Reply, connect } from "./connection.js";
import { UsageError } from "./errors.js";
import { CallSite, type SourceLine, errorOf } from "./failures.js";
import { saveFiles } from "./files.js";
import type { Fields } from "./params.js";
import { type TestScope, callerFields } from "./session.js";
import type { Command } from "./values.js";

export interface IsolatedTestOptions {
  /** Names it in its artifacts. */
  title?: string;
  /** Where `__snapshots__` is. */
  folder?: string;
  /** The shell of `exec` and of a plain `open`. */
  shell?: string;
  /** More variables for its programs. */
  env?: Record<string, string | undefined>;
  /** Write each snapshot, even if it differs. */
  updateSnapshots?: boolean;
  /** `report` saves below this folder. */
  artifacts?: string;
  /** Starts shell-use elsewhere. */
  command?: Command;
}

async function call(scope: TestScope, method: string, fields: Fields = {}): Promise<Reply> {
  const site = new CallSite();
  const reply = await scope.connection.call({ method, test: scope.name, ...fields });
  if (!reply.ok) throw site.attach(errorOf(reply));
  return reply;
}

/**
 * Sessions, a directory and a home of its own, and a clean environment, as a `.su` test has.
 * `await using` fails if a program has crashed, and then removes all of that.
 */
export class IsolatedTest implements AsyncDisposable {
  private terminals = 0;

  private constructor(
    private readonly scope: TestScope,
    private readonly command: string[],
    /** The empty folder that its sessions start in. */
    readonly directory: string,
    readonly home: string,
    /** The folder that holds each failed attempt's artifacts. */
    readonly artifacts: string | undefined,
  ) {}

  static async start(options: IsolatedTestOptions = {}): Promise<IsolatedTest> {
    const { title = "test", shell, env, updateSnapshots } = options;
    const [command, folder] = [givenCommand(options.command), resolve(options.folder ?? ".")];
    const scope = {
      connection: connect(command),
      name: uniqueSession("test"),
      folder,
      assertions: new Set<CallSite>(),
    };
    const params = { title, folder, shell, env, update_snapshots: updateSnapshots };
    const { data = {} } = await call(scope, "start_test", {
      params,
      ...(command.length > 0 ? {} : callerFields()),
    });
    const name = basename(String(data.artifacts_name)).replaceAll(".", "") || "test";
    const artifacts = options.artifacts === undefined ? undefined : resolve(options.artifacts, name);
    return new IsolatedTest(scope, command, String(data.directory), String(data.home), artifacts);
  }

  /** A new terminal. It opens a shell if its first call is no `open`, `run` or `exec`. */
  terminal(session?: string, options: Pick<ShellUseOptions, "timeouts"> = {}): ShellUse {
    const name = session ?? (++this.terminals === 1 ? "default" : `terminal-${this.terminals}`);
    const terminal = new ShellUse(name, { ...options, command: this.command });
    terminal.inner.test = this.scope;
    return terminal;
  }

  /** Fails if an assertion was not awaited, or a program has crashed and the test has not asked how. */
  async check({ hasFailed = false } = {}): Promise<void> {
    // A test that has timed out leaves its assertion under way too.
    for (const site of hasFailed ? [] : this.scope.assertions) {
      throw site.attach(
        new UsageError("the test has ended before this assertion: it lacks `await`", "invalid_argument"),
      );
    }
    await call(this.scope, "check_test");
  }

  /** Saves the artifacts of a failure, and returns each session's name and screen. */
  async report(message: string, location?: SourceLine, attempt = 1): Promise<Record<string, string>> {
    const folder = this.artifacts && join(this.artifacts, `attempt-${attempt}`);
    const isCarried = folder !== undefined && this.command.length > 0;
    const params = { message: Buffer.from(message).toString(), artifacts: isCarried ? "." : folder };
    const { data, files } = await call(this.scope, "report_test", {
      params,
      location,
      files: isCarried ? {} : undefined,
    });
    if (isCarried) saveFiles(folder, files);
    for (const warning of (data?.warnings ?? []) as string[]) process.emitWarning(warning);
    return data?.screens as Record<string, string>;
  }

  /** Those of an earlier run. */
  removeArtifacts(): void {
    if (this.artifacts) rmSync(this.artifacts, { recursive: true, force: true });
  }

  async close(): Promise<void> {
    await call(this.scope, "end_test");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.check().finally(() => this.close());
  }
}
