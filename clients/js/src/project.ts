/** The project of a session. It is chosen once, so a later `process.chdir` reaches no other session. */

import { existsSync, realpathSync } from "node:fs";
import { resolve, sep } from "node:path";

export interface ProjectChoice {
  /** Without one, a server on another machine chooses. */
  folder?: string;
  isNamed: boolean;
}

export function chooseProject(given: string | undefined, isRemote: boolean): ProjectChoice {
  if (isRemote) return { folder: given, isNamed: given !== undefined };
  const named = given || process.env.SHELL_USE_PROJECT;
  if (named) return { folder: existsSync(named) ? realpathSync(named) : resolve(named), isNamed: true };
  return { folder: process.env.SHELL_USE_SESSION_PROJECT || process.cwd(), isNamed: false };
}

/** The current one, unless that is outside a project that was named. */
export function startDirectory({ folder, isNamed }: ProjectChoice): string {
  const here = process.cwd();
  return isNamed && folder && !(here + sep).startsWith(folder + sep) ? folder : here;
}
