/** What a call does besides sending its request. */

import { mkdirSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { type Connection, type Reply, connect } from "./connection.js";
import { ExpectationError, type TerminalArtifact } from "./errors.js";
import { CallSite, errorOf } from "./failures.js";
import { readFiles, saveFiles, snapshotPath } from "./files.js";
import { type Fields, type MethodSpec, fromWire, namedArguments, toParams } from "./params.js";
import { type ProjectChoice, startDirectory } from "./project.js";

const STARTS = ["open", "run"];
/** How a command that has started can end, which `exec` returns instead of throwing. */
const COMMAND_ENDS = ["command_failed", "needs_input", "incomplete_command", "timeout"];
/** The parameter that names the file which a method writes. */
const OUTPUTS: Record<string, string> = { screenshot: "path", export: "output" };

export interface ArtifactOptions {
  /** Where a picture of each failed expectation is saved. */
  dir?: string;
  onFailure?: "svg" | "png" | "text" | "none";
}

/** The isolated test that a terminal belongs to. */
export interface TestScope {
  connection: Connection;
  name: string;
  folder: string;
  /** The assertions that are under way. */
  assertions: Set<CallSite>;
}

export interface SessionSettings {
  name: string;
  command: string[];
  shared: boolean;
  project: ProjectChoice;
  timeouts: Fields;
  artifacts?: ArtifactOptions;
}

let pictures = 0;

export function callerFields(): Fields {
  return { directory: process.cwd(), environment: process.env };
}

export class Session {
  test?: TestScope;
  private connected?: Connection;
  private hasOpened = false;

  constructor(readonly settings: SessionSettings) {}

  connection(method: string): Connection {
    if (this.test) return this.test.connection;
    // Nothing else may go on in a new shell as if it were the old one.
    if (!this.connected || (this.connected.failure && STARTS.includes(method))) {
      this.connected = connect(this.settings.command);
    }
    return this.connected;
  }

  request(method: string, params: Fields, site?: CallSite): Fields {
    const { name, command, shared, project, timeouts } = this.settings;
    const request: Fields = { method, session: name, params, timeouts };
    if (this.test) {
      Object.assign(request, { test: this.test.name, location: site?.location });
    } else {
      Object.assign(request, { own: !shared, project: project.folder });
      const starts = STARTS.includes(method) || (method === "exec" && !this.hasOpened);
      if (command.length === 0 && starts) {
        Object.assign(request, callerFields(), { directory: startDirectory(project) });
      } else if (command.length === 0) {
        request.directory = process.cwd();
      }
    }
    const needed = method === "expect_snapshot" ? "CI" : params.from_env;
    if (typeof needed === "string") request.environment = { [needed]: process.env[needed] };
    return request;
  }

  async call(spec: MethodSpec, args: unknown[], site = new CallSite()): Promise<unknown> {
    if (spec.rpc.startsWith("expect_")) this.test?.assertions.add(site);
    try {
      const { data, note } = await this.run(spec.rpc, namedArguments(spec, args), site);
      const field = spec.returned?.find((name) => data && name in data);
      if (!data || field) return field === undefined ? undefined : fromWire(data?.[field]);
      return note === undefined ? fromWire(data) : { ...fromWire(data), note };
    } catch (error) {
      throw site.attach(error);
    } finally {
      this.test?.assertions.delete(site);
    }
  }

  private async run(method: string, options: Fields, site: CallSite): Promise<Reply> {
    const { abort, check, retries = 0, ...given } = options;
    const starts = STARTS.includes(method);
    const params = { ...(starts ? this.settings.timeouts : {}), ...toParams(given) };
    const send = (): Promise<Reply> => this.send(method, params, site, abort as AbortSignal | undefined);
    let reply = await send();
    if (this.test && !this.hasOpened && reply.code === "session_not_found") {
      await this.run("open", { abort, reuse: true }, site);
      reply = await send();
    }
    for (let left = Number(retries); left > 0 && !reply.ok && reply.kind !== "usage"; left--) {
      reply = await send();
    }
    if (starts || method === "exec") this.hasOpened ||= reply.ok === true || reply.data !== undefined;
    if (method === "close" && !this.test) this.hasOpened = false;
    const hasRun = method === "exec" && COMMAND_ENDS.includes(reply.code ?? "") && reply.data;
    if (reply.ok || (hasRun && reply.data?.started !== false && !check && !("until" in params))) return reply;
    const error = errorOf(reply);
    if (error instanceof ExpectationError && this.settings.artifacts) {
      error.terminal = await this.saveArtifact(this.settings.artifacts, error.terminal?.text, site);
    }
    throw error;
  }

  private async send(method: string, params: Fields, site: CallSite, signal?: AbortSignal): Promise<Reply> {
    const call = (more: Fields): Promise<Reply> =>
      this.connection(method).call({ ...this.request(method, params, site), ...more }, signal);
    const output = OUTPUTS[method] ?? "";
    if (this.settings.command.length > 0 && method === "expect_snapshot") {
      const [folder, name] = [this.test?.folder ?? process.cwd(), snapshotPath(String(params.name))];
      const reply = await call({ files: readFiles(folder, name) });
      saveFiles(folder, reply.files, name);
      return reply;
    }
    if (this.settings.command.length > 0 && output in params) {
      const path = String(params[output]);
      const reply = await call({ params: { ...params, [output]: basename(path) }, files: {} });
      saveFiles(dirname(path), reply.files, basename(path));
      return { ...reply, data: reply.data && { ...reply.data, path } };
    }
    return call({});
  }

  private async saveArtifact(
    { dir, onFailure = "svg" }: ArtifactOptions,
    screen: string | undefined,
    site: CallSite,
  ): Promise<TerminalArtifact | undefined> {
    if (onFailure === "none") return undefined;
    const text = screen ?? ((await this.send("text", {}, site)).data?.text as string | undefined);
    if (onFailure === "text" || dir === undefined) return { text };
    mkdirSync(dir, { recursive: true });
    const path = resolve(dir, `${this.settings.name}-${Date.now()}-${++pictures}.${onFailure}`);
    return { text, screenshot: (await this.send("screenshot", { path }, site)).ok ? path : undefined };
  }
}
