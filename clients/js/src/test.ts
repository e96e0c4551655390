/** Helpers for tests in any runner: terminals with unique names, and a way to close them all. */

import { ShellUse, type ShellUseOptions, uniqueSession } from "./client.js";
import type { OpenOptions } from "./types.js";

export { IsolatedTest, type IsolatedTestOptions } from "./isolation.js";

export interface TerminalOptions extends OpenOptions, ShellUseOptions {
  /** A program and its arguments, to run instead of a shell. */
  program?: string[];
  session?: string;
  prefix?: string;
}

type TerminalUser<T> = (terminal: ShellUse) => T | Promise<T>;

export const defaultShell: string =
  process.platform === "win32" ? "powershell" : process.platform === "darwin" ? "zsh" : "bash";

let defaults: TerminalOptions = {};
const tracked = new Set<ShellUse>();

/** Sets options for every later terminal. */
export function setTerminalDefaults(options: TerminalOptions): void {
  defaults = { ...defaults, ...options };
}

export function getTerminalDefaults(): TerminalOptions {
  return { ...defaults };
}

export function resetTerminalDefaults(): void {
  defaults = {};
}

/** Opens a terminal, and tracks it. */
export async function createTerminal(options: TerminalOptions = {}): Promise<ShellUse> {
  const { program, session, prefix, shell, timeouts, artifacts, command, shared, ...rest } = {
    ...defaults,
    ...options,
  };
  const terminal = new ShellUse(session ?? uniqueSession(prefix), { timeouts, artifacts, command, shared });
  try {
    await (program ? terminal.run(...program, rest) : terminal.open({ shell, ...rest }));
  } catch (error) {
    await terminal.closeQuiet();
    throw error;
  }
  tracked.add(terminal);
  return terminal;
}

/** As `createTerminal`, and closes it when `use` has ended. */
export function withTerminal<T>(use: TerminalUser<T>, options?: TerminalOptions): Promise<T>;
export function withTerminal<T>(options: TerminalOptions, use: TerminalUser<T>): Promise<T>;
export async function withTerminal<T>(
  ...args: (TerminalUser<T> | TerminalOptions | undefined)[]
): Promise<T> {
  const use = args.find((it) => typeof it === "function") as TerminalUser<T>;
  const terminal = await createTerminal(args.find((it) => typeof it === "object"));
  try {
    return await use(terminal);
  } finally {
    tracked.delete(terminal);
    await terminal.closeQuiet();
  }
}

export async function closeAllTracked(): Promise<void> {
  const closing = [...tracked].map((terminal) => terminal.closeQuiet());
  tracked.clear();
  await Promise.all(closing);
}

/** A screen without the blanks at the ends of its lines, and without empty lines at its end. */
export function terminalSnapshot(text: string): string {
  return text
    .split("\n")
    .map((line) => line.trimEnd())
    .join("\n")
    .trimEnd();
}
