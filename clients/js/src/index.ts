/// <reference lib="esnext.disposable" preserve="true" />

export { ShellUse, closeAll, getRecording, sessions, uniqueSession } from "./client.js";
export type { ArtifactOptions, ShellUseOptions } from "./client.js";
export * from "./errors.js";
export type { EventStream } from "./events.js";
export { IsolatedTest, type IsolatedTestOptions } from "./isolation.js";
export { type Area, Locator } from "./locator.js";
export type * from "./types.js";
export type * from "./values.js";
