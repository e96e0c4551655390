/** `ShellUse`. Its verbs are generated, and the rest is here. */

import { randomBytes } from "node:crypto";
import { givenCommand } from "./binary.js";
import { ShellUseError } from "./errors.js";
import { EventStream } from "./events.js";
import { Locator } from "./locator.js";
import { MOUSE, VERBS } from "./methods.js";
import { type MethodSpec, timeoutParams } from "./params.js";
import { chooseProject } from "./project.js";
import { type ArtifactOptions, Session } from "./session.js";
import type { EventsOptions, FindOptions, Mouse, Verbs } from "./types.js";
import type { Command, Text, TimeoutsLike } from "./values.js";

export type { ArtifactOptions };

export interface ShellUseOptions {
  timeouts?: TimeoutsLike;
  artifacts?: ArtifactOptions;
  /** Starts shell-use elsewhere. */
  command?: Command;
  /** The session outlives this process, and `default` is the command line's session of that name. */
  shared?: boolean;
  /** A folder of the project that the session belongs to. By default, the one that the process is in now. */
  project?: string;
}

let names = 0;

/** A session name that no other call or process gets. It has at most 64 characters. */
export function uniqueSession(prefix = "shell-use"): string {
  const end = `-${process.pid}-${randomBytes(4).toString("hex")}-${++names}`;
  return prefix.replace(/[^\w-]/g, "-").slice(0, 64 - end.length) + end;
}

function methodsOf(specs: Record<string, MethodSpec>): Record<string, unknown> {
  const entries = Object.entries(specs).map(([name, spec]) => [
    name,
    function (this: { inner: Session }, ...args: unknown[]): Promise<unknown> {
      return this.inner.call(spec, args);
    },
  ]);
  return Object.fromEntries(entries);
}

const MOUSE_METHODS = methodsOf(MOUSE);
const WithVerbs = class {} as new () => Verbs;
Object.assign(WithVerbs.prototype, methodsOf(VERBS));

/** A session, with a method for each verb. `open`, `run` or `exec` starts it, and `await using` closes it. */
export class ShellUse extends WithVerbs implements AsyncDisposable {
  readonly mouse: Mouse;
  /** @internal */
  readonly inner: Session;

  constructor(
    session?: string | null,
    { timeouts, artifacts, command, shared = false, project }: ShellUseOptions = {},
  ) {
    super();
    const name = session || process.env.SHELL_USE_SESSION || "default";
    const settings = { name, command: givenCommand(command), shared, artifacts };
    const chosen = chooseProject(project, settings.command.length > 0);
    this.inner = new Session({ ...settings, project: chosen, timeouts: timeoutParams(timeouts) });
    this.mouse = Object.assign(Object.create(MOUSE_METHODS), { inner: this.inner });
  }

  /** One with a unique name. */
  static ephemeral(options?: ShellUseOptions): ShellUse;
  static ephemeral(prefix: string | undefined, options?: ShellUseOptions): ShellUse;
  static ephemeral(prefix?: string | ShellUseOptions, options?: ShellUseOptions): ShellUse {
    return typeof prefix === "object"
      ? new this(uniqueSession(), prefix)
      : new this(uniqueSession(prefix), options);
  }

  get session(): string {
    return this.inner.settings.name;
  }

  /** Where this text shows. Nothing is looked for until the locator is used. */
  getByText(text: Text, options: FindOptions = {}): Locator {
    return new Locator(this, text, options);
  }

  /** The present state, and then what happens, in this session or in those of `names`. */
  events(options: EventsOptions & { names?: string[] } = {}): EventStream {
    return new EventStream(this.inner, options);
  }

  async closeQuiet(): Promise<void> {
    await this.close().catch((error: unknown) => {
      if (!(error instanceof ShellUseError)) throw error;
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.inner.settings.shared) await this.closeQuiet();
  }
}

/** The names of the sessions that this process has open, in any project. */
export async function sessions(): Promise<string[]> {
  return (await new ShellUse().sessions({ all: true })).map((session) => session.name);
}

/** Closes the sessions that this process has open, in any project. */
export async function closeAll(): Promise<void> {
  const open = await new ShellUse().sessions({ all: true });
  for (const project of new Set(open.map((session) => session.project))) {
    await new ShellUse(null, { project }).close({ all: true });
  }
}

/** The asciicast file of a session, live or closed. */
export function getRecording(session?: string): Promise<string> {
  return new ShellUse(session).getRecording();
}
