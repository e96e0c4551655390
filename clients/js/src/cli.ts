#!/usr/bin/env node
/** `npx shell-use`. Each call pays for starting Node, which the binary on PATH does not. */

import { spawn } from "node:child_process";
import { realpathSync, statSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { localBinary } from "./binary.js";

/** npm puts this very script on PATH under the binary's name. */
function holdsThisScript(folder: string): boolean {
  const path = join(folder, "shell-use");
  const exists = statSync(path, { throwIfNoEntry: false }) !== undefined;
  return exists && realpathSync(path) === fileURLToPath(import.meta.url);
}

const folders = (process.env.PATH ?? "").split(delimiter).filter((it) => !holdsThisScript(it));
const binary = localBinary();
// Without the variable, which may name this script or a wrapper around it, and would start it for ever.
const env = { ...process.env, SHELL_USE_BIN: undefined };
if (binary === "shell-use") Object.assign(env, { PATH: folders.join(delimiter) });
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit", env });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
child.on("error", (error) => {
  console.error(`cannot start the shell-use binary: ${error.message}; put it on PATH, or set SHELL_USE_BIN`);
  process.exit(2);
});
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : (code ?? 5)));
