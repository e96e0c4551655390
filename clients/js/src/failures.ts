/** Makes errors of replies, with a stack that starts in the caller's own code. */

import { fileURLToPath } from "node:url";
import type { Reply } from "./connection.js";
import * as errors from "./errors.js";
import { fromWire } from "./params.js";

const CLASSES: Record<string, typeof errors.ShellUseError> = {
  assertion: errors.ExpectationError,
  usage: errors.UsageError,
  no_session: errors.NoSessionError,
  daemon: errors.DaemonError,
};
const OWN_URL = new URL(".", import.meta.url);
const OWN_FOLDERS = [OWN_URL.href, fileURLToPath(OWN_URL)];

export interface SourceLine {
  file: string;
  line: number;
}

export function errorOf(reply: Reply): errors.ShellUseError {
  const { hint, screen, data } = reply;
  let message = reply.message + (hint ? `\nhint: ${hint}` : "");
  if (typeof data?.output === "string" && !(screen ?? "").includes(data.output)) {
    message += `\n\nOutput:\n${data.output}`;
  }
  if (screen !== undefined) message += `\n\nTerminal content:\n${screen}`;
  // What a call waited for has not come if its session was closed meanwhile.
  const kind = reply.code === "session_closed" ? "assertion" : reply.kind;
  const error = new (CLASSES[kind ?? ""] ?? errors.InternalError)(message, reply.code);
  const terminal = screen === undefined ? undefined : { text: screen };
  return Object.assign(error, { hint, terminal, data: data && fromWire(data) });
}

/** Where a call was made. It must be created before the first `await`. */
export class CallSite {
  declare private stack: string;

  constructor() {
    Error.captureStackTrace(this);
  }

  private frames(): string[] {
    const isOwn = (frame: string): boolean => OWN_FOLDERS.some((folder) => frame.includes(folder));
    return this.stack
      .split("\n")
      .slice(1)
      .filter((frame) => !isOwn(frame));
  }

  get location(): SourceLine | undefined {
    return locationIn(this.frames().join("\n"));
  }

  attach(error: unknown): unknown {
    if (error instanceof errors.ShellUseError) {
      error.stack = [`${error.name}: ${error.message}`, ...this.frames()].join("\n");
    }
    return error;
  }
}

/** The first frame of a stack that is neither Node's nor a package's. */
export function locationIn(stack: string): SourceLine | undefined {
  for (const [, file = "", line] of stack.matchAll(/^ +at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?$/gm)) {
    if (!/^node:|[\\/]node_modules[\\/]/.test(file)) {
      return { file: file.startsWith("file:") ? fileURLToPath(file) : file, line: Number(line) };
    }
  }
  return undefined;
}
